package apply

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/fleet"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// Nodes makes one run over the fleet.
func (w *Writer) Nodes(ctx context.Context, cluster *snapshot.Cluster, options nodeplan.Options, budget time.Duration) {
	seen := &fleet.Snapshot{Modules: accept.InForce(cluster.Modules, cluster.Revisions), Nodes: cluster.Nodes, Configs: cluster.Configs}
	fleet.Run(ctx, &fleetAPI{w: w, revisions: cluster.Revisions}, seen, options, budget)
}

// fleetAPI is the real fleet.API.
type fleetAPI struct {
	w         *Writer
	revisions []*appsv1.ControllerRevision
}

func (a *fleetAPI) Modules(ctx context.Context) ([]*nodeplan.Module, error) {
	modules, err := a.w.listModules(ctx)
	return accept.InForce(modules, a.revisions), err
}

func (a *fleetAPI) Node(ctx context.Context, name string) (*nodeplan.Node, error) {
	node, err := a.w.core.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return nodeplan.NodeFrom(node), nil
}

func (a *fleetAPI) Config(ctx context.Context, node string) (*v1beta1.NodeModulesConfig, error) {
	config, err := a.w.kmm.Configs.Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return config, err
}

func (a *fleetAPI) Configs(ctx context.Context) ([]v1beta1.NodeModulesConfig, error) {
	list, err := a.w.kmm.Configs.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (a *fleetAPI) Pods(ctx context.Context, node string, onlyPlugins bool) ([]*corev1.Pod, error) {
	// The API server's cache has an index by node. etcd would be read whole.
	options := metav1.ListOptions{FieldSelector: "spec.nodeName=" + node, ResourceVersion: "0"}
	if onlyPlugins {
		options.LabelSelector = metav1.FormatLabelSelector(snapshot.PluginPods.LabelSelector)
	}
	list, err := a.w.core.CoreV1().Pods("").List(ctx, options)
	if err != nil {
		return nil, err
	}
	return kube.Pointers(list.Items), nil
}

func (a *fleetAPI) CreateConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	return kube.Write(ctx, a.w.kmm.Post().Resource(kube.NodeModulesConfigs).Body(config))
}

func (a *fleetAPI) WriteConfig(ctx context.Context, np *nodeplan.NodePlan) error {
	patch := kube.Guarded(np.Config.ResourceVersion).
		Set("/metadata/ownerReferences", []metav1.OwnerReference{np.Owner()}).
		Set("/spec", np.Spec)
	return kube.Write(ctx, a.w.kmm.Patch(types.JSONPatchType).Resource(kube.NodeModulesConfigs).Name(np.Node.Name).Body(patch.JSON()))
}

func (a *fleetAPI) DeleteConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	return a.w.kmm.Configs.Delete(ctx, config.Name, *metav1.NewRVDeletionPrecondition(config.ResourceVersion))
}

func (a *fleetAPI) WriteNode(ctx context.Context, np *nodeplan.NodePlan) (*nodeplan.Node, error) {
	node, err := a.w.patchNode(ctx, np)
	if err != nil {
		return nil, err
	}
	a.w.RecordEvents(ctx, corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}, np.Events)
	return nodeplan.NodeFrom(node), nil
}

func (a *fleetAPI) Evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	}
	// The client would otherwise wait and try again for as long as a disruption budget says.
	err := a.w.core.PolicyV1().RESTClient().Post().AbsPath("/api/v1").Namespace(pod.Namespace).Resource("pods").Name(pod.Name).
		SubResource("eviction").MaxRetries(0).Body(eviction).Do(ctx).Error()
	if err == nil || apierrors.IsTooManyRequests(err) || kube.IsStale(err) {
		return nil
	}
	return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
}

func (a *fleetAPI) WriteStatus(ctx context.Context, m *nodeplan.Module, status *v1beta1.ModuleStatus, events []nodeplan.Event) error {
	err := a.w.PatchModule(ctx, m.Ref(), kube.Guarded(m.ResourceVersion).Set("/status", status), "status")
	if err == nil {
		a.w.RecordEvents(ctx, ModuleReference(&m.ObjectMeta), events)
	}
	return err
}

func (a *fleetAPI) RemoveFinalizer(ctx context.Context, m *nodeplan.Module) error {
	return a.w.removeFinalizer(ctx, &m.ObjectMeta)
}

func (a *fleetAPI) Failed(err error, doing, object string) {
	a.w.Failed(err, doing, object)
}

func (w *Writer) removeFinalizer(ctx context.Context, m *metav1.ObjectMeta) error {
	rest := slices.DeleteFunc(slices.Clone(m.Finalizers), func(f string) bool { return f == v1beta1.ModuleFinalizer })
	if len(rest) == len(m.Finalizers) {
		return nil
	}
	ref := v1beta1.ModuleRef{Namespace: m.Namespace, Name: m.Name}
	return w.PatchModule(ctx, ref, kube.Guarded(m.ResourceVersion).Set("/metadata/finalizers", rest))
}

func (w *Writer) patchNode(ctx context.Context, np *nodeplan.NodePlan) (*corev1.Node, error) {
	patch := np.NodePatch().JSON()
	return w.core.CoreV1().Nodes().Patch(ctx, np.Node.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
}
