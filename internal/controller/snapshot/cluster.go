package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// Cluster is what one hook run sees. Kinds that the hook does not follow are empty.
type Cluster struct {
	Modules    []*accept.Module
	Revisions  []*appsv1.ControllerRevision
	Nodes      []*nodeplan.Node
	Namespaces []*corev1.Namespace
	Configs    []*v1beta1.NodeModulesConfig
	Policies   []*v1alpha1.KernelModulePolicy
	// LoginVersions has the version of each Module's registry logins, by nodeplan.PullSecretKey.
	LoginVersions map[string]string
	// Served names the OptionalCRDs that the cluster has.
	Served []string
}

type crd struct {
	metav1.ObjectMeta `json:"metadata"`
	Served            bool `json:"served"`
}

// Read decodes a hook's snapshots.
func Read(snapshots pkg.Snapshots) (*Cluster, error) {
	var c Cluster
	var errs [8]error
	c.Modules, errs[0] = decode[accept.Module](snapshots, Modules.Name)
	c.Revisions, errs[1] = decode[appsv1.ControllerRevision](snapshots, Revisions.Name)
	c.Nodes, errs[2] = decodeNodes(snapshots)
	c.Namespaces, errs[3] = decode[corev1.Namespace](snapshots, Namespaces.Name)
	c.Configs, errs[4] = decodeConfigs(snapshots)
	c.Served, errs[5] = decodeServed(snapshots)
	c.LoginVersions, errs[6] = decodeLoginVersions(snapshots)
	c.Policies, errs[7] = decode[v1alpha1.KernelModulePolicy](snapshots, Policies.Name)
	return &c, errors.Join(errs[:]...)
}

func decodeLoginVersions(snapshots pkg.Snapshots) (map[string]string, error) {
	secrets, err := decode[corev1.Secret](snapshots, Logins.Name)
	if len(secrets) == 0 {
		return nil, err
	}
	return secrets[0].Annotations, nil
}

func decodeServed(snapshots pkg.Snapshots) ([]string, error) {
	crds, err := decode[crd](snapshots, OptionalCRDs.Name)
	served := []string{}
	for _, crd := range crds {
		if crd.Served {
			served = append(served, crd.Name)
		}
	}
	return served, err
}

// decodeNodes returns the Nodes, each with its plugins' pods.
func decodeNodes(snapshots pkg.Snapshots) ([]*nodeplan.Node, error) {
	pods, err := decode[corev1.Pod](snapshots, PluginPods.Name)
	if err != nil {
		return nil, err
	}
	podsOn := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
	}
	decoded, err := decodeWith(snapshots, Nodes.Name, func(snapshot pkg.Snapshot) (*corev1.Node, error) {
		node := &corev1.Node{}
		text := gjson.Parse(snapshot.String()).Str
		return node, json.Unmarshal([]byte(text), node)
	})
	var all []*nodeplan.Node
	for _, node := range decoded {
		all = append(all, nodeplan.NodeFrom(node).WithPods(podsOn[node.Name]))
	}
	return all, err
}

func decode[T any, P interface {
	*T
	metav1.Object
}](snapshots pkg.Snapshots, binding string) ([]P, error) {
	return decodeWith(snapshots, binding, func(snapshot pkg.Snapshot) (P, error) {
		object := P(new(T))
		return object, snapshot.UnmarshalTo(object)
	})
}

// decodeWith returns each object once, sorted by name. If a run is for several events, the SDK repeats the snapshots.
func decodeWith[P metav1.Object](
	snapshots pkg.Snapshots, binding string, read func(pkg.Snapshot) (P, error),
) ([]P, error) {
	byName := map[string]P{}
	for _, snapshot := range snapshots.Get(binding) {
		object, err := read(snapshot)
		if err != nil {
			return nil, fmt.Errorf("reading the snapshot of %s: %w", binding, err)
		}
		byName[object.GetNamespace()+"/"+object.GetName()] = object
	}
	objects := make([]P, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		objects = append(objects, byName[name])
	}
	return objects, nil
}
