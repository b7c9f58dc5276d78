package hub_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// standIn stands in for the agents of Open Cluster Management on one spoke. It copies claims to the hub, applies
// ManifestWorks, and sends back the values that they ask for. Like the real one by default, it sends no list or object.
type standIn struct {
	name       string
	hub, spoke rest.Interface
	// While cutOff is true, the cluster is reported as unavailable, and no ManifestWork is applied.
	cutOff atomic.Bool
}

const workFinalizer = "cluster.open-cluster-management.io/manifest-work-cleanup"

func merge(api rest.Interface, patch string, path ...string) error {
	return api.Patch(types.MergePatchType).AbsPath(path...).Body([]byte(patch)).Do(ctx).Error()
}

func condition(conditionType string, isTrue bool, message string, generation int64) []metav1.Condition {
	status := map[bool]metav1.ConditionStatus{true: metav1.ConditionTrue, false: metav1.ConditionFalse}[isTrue]
	return []metav1.Condition{{
		Type:               conditionType,
		Status:             status,
		Reason:             "StandIn",
		Message:            message,
		ObservedGeneration: generation,
		LastTransitionTime: metav1.Unix(1e9, 0),
	}}
}

func (s *standIn) run(running context.Context) {
	wait.UntilWithContext(running, func(context.Context) {
		if err := s.sync(); err != nil {
			GinkgoWriter.Println("the stand-in of", s.name, "tries again:", err)
		}
	}, 300*time.Millisecond)
}

func (s *standIn) sync() error {
	status := ocm.ClusterStatus{Conditions: condition(ocm.ClusterAvailable, !s.cutOff.Load(), "", 0)}
	var claims struct{ Items []ocm.ClusterClaim }
	var works struct{ Items []*ocm.ManifestWork }
	claimsErr := kube.Decode(s.spoke.Get().AbsPath(ocm.ClusterClaimsPath).Do(ctx), &claims)
	worksErr := kube.Decode(s.hub.Get().AbsPath(ocm.WorksPath(s.name)).Do(ctx), &works)
	if err := errors.Join(claimsErr, worksErr); err != nil {
		return err
	}
	for _, claim := range claims.Items {
		status.Claims = append(status.Claims, ocm.Claim{Name: claim.Name, Value: claim.Spec.Value})
	}
	err := merge(s.hub, `{"status": `+fixture.JSON(status)+`}`, ocm.ManagedClustersPath, s.name, "status")
	for _, work := range works.Items {
		if !s.cutOff.Load() {
			err = errors.Join(err, s.syncWork(work))
		}
	}
	return err
}

func (s *standIn) syncWork(work *ocm.ManifestWork) error {
	config, workPath := work.Spec.Configs[0], ocm.WorksPath(s.name)+"/"+work.Name
	namespace := "/apis/" + v1beta1.GroupVersion.String() + "/namespaces/" + config.Resource.Namespace
	path := namespace + "/modules/" + config.Resource.Name
	if work.DeletionTimestamp != nil {
		if err := s.spoke.Delete().AbsPath(path).Do(ctx).Error(); !apierrors.IsNotFound(err) {
			return err
		}
		return merge(s.hub, `{"metadata": {"finalizers": null}}`, workPath)
	}
	if len(work.Finalizers) == 0 {
		return merge(s.hub, `{"metadata": {"finalizers": ["`+workFinalizer+`"]}}`, workPath)
	}

	request := s.spoke.Patch(types.ApplyPatchType).AbsPath(path).Body([]byte(work.Spec.Workload.Manifests[0]))
	result := request.Param("fieldManager", "work-agent").Param("force", "true").Do(ctx)
	module, _ := result.Raw()
	applied := result.Error() == nil
	values, err := feedback(work, module)
	if err != nil {
		return err
	}
	manifest := ocm.ManifestStatus{Conditions: condition(ocm.WorkApplied, applied, fmt.Sprint(result.Error()), 0)}
	manifest.Feedback.Values = values
	status := ocm.WorkStatus{Conditions: condition(ocm.WorkApplied, applied, "", work.Generation)}
	status.Resources.Manifests = []ocm.ManifestStatus{manifest}
	return merge(s.hub, `{"status": `+fixture.JSON(status)+`}`, workPath, "status")
}

// feedback returns the strings and integers that a ManifestWork asks for, from the JSON of its Module.
func feedback(work *ocm.ManifestWork, moduleJSON []byte) ([]ocm.Feedback, error) {
	var module any
	if err := utiljson.Unmarshal(moduleJSON, &module); err != nil {
		return nil, err
	}
	var values []ocm.Feedback
	for _, asked := range work.Spec.Configs[0].FeedbackRules[0].Paths {
		finder := jsonpath.New(asked.Name).AllowMissingKeys(true)
		if err := finder.Parse("{" + asked.Path + "}"); err != nil {
			return nil, err
		}
		found, _ := finder.FindResults(module)
		if len(found) == 0 || len(found[0]) == 0 {
			continue
		}
		switch value := found[0][0].Interface().(type) {
		case string:
			values = append(values, ocm.Feedback{Name: asked.Name, Value: ocm.Value{Type: "String", String: value}})
		case int64:
			values = append(values, ocm.Feedback{Name: asked.Name, Value: ocm.Value{Type: "Integer", Integer: value}})
		}
	}
	return values, nil
}
