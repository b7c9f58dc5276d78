// Package revision stores accepted Module specs as ControllerRevisions.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Label marks the ControllerRevisions of Modules, and holds the Module's UID.
const Label = v1beta1.LabelPrefix + "revision-of"

const formatVersion = 1

type content struct {
	FormatVersion int                `json:"formatVersion"`
	Spec          v1beta1.ModuleSpec `json:"spec"`
}

// New returns the revision that holds spec for a Module.
func New(module *metav1.ObjectMeta, spec *v1beta1.ModuleSpec) (*appsv1.ControllerRevision, error) {
	data, err := json.Marshal(content{FormatVersion: formatVersion, Spec: *spec})
	if err != nil {
		return nil, err
	}
	data, err = canonical(data)
	if err != nil {
		return nil, err
	}
	return &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: module.Namespace,
			Name:      name(module.Name, module.UID, data),
			Labels:    map[string]string{Label: string(module.UID), v1beta1.ModuleNameLabel: module.Name},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1beta1.GroupVersion.String(), Kind: v1beta1.KindModule,
				Name: module.Name, UID: module.UID, Controller: ptr.To(true),
			}},
		},
		Data:     runtime.RawExtension{Raw: data},
		Revision: module.Generation,
	}, nil
}

// Spec returns the spec that a Module's revision holds.
//
// It checks the revision's name, which is a hash of the content, and which the caller has from the Module's status.
// So someone who may only write ControllerRevisions cannot make a node load a module.
func Spec(module *metav1.ObjectMeta, revision *appsv1.ControllerRevision) (*v1beta1.ModuleSpec, error) {
	data, err := canonical(revision.Data.Raw)
	if err != nil {
		return nil, fmt.Errorf("revision %s: %w", revision.Name, err)
	}
	if name(module.Name, module.UID, data) != revision.Name {
		return nil, fmt.Errorf("revision %s does not hold what its name says", revision.Name)
	}
	var c content
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, fmt.Errorf("revision %s: %w", revision.Name, err)
	}
	if c.FormatVersion != formatVersion {
		return nil, fmt.Errorf("revision %s has format %d, and this release reads %d",
			revision.Name, c.FormatVersion, formatVersion)
	}
	return &c.Spec, nil
}

func name(module string, uid types.UID, data []byte) string {
	sum := sha256.Sum256(append([]byte(uid), data...))
	return module + "-" + hex.EncodeToString(sum[:16])
}

// canonical gives JSON the form that it has after passing through a snapshot.
// It does not use the API's Go types, so a name stays the same when those types get new fields.
func canonical(data []byte) ([]byte, error) {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
