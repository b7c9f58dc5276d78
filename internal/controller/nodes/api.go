package nodes

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// API is what a run needs of the cluster. The rollout simulation has a second implementation.
// Its errors are those of Kubernetes' clients, and every write has a precondition.
type API interface {
	Modules(ctx context.Context) ([]*nodeplan.Module, error)
	Policies(ctx context.Context) ([]*v1alpha1.KernelModulePolicy, error)
	// NodesWithWorker names the nodes that have a ready worker. It may return nil if that many nodes have one.
	NodesWithWorker(ctx context.Context, nodes int) (map[string]bool, error)
	Node(ctx context.Context, name string) (*nodeplan.Node, error)
	// Config returns a node's NodeModulesConfig, or nil if it has none.
	Config(ctx context.Context, node string) (*v1beta1.NodeModulesConfig, error)
	Configs(ctx context.Context) ([]v1beta1.NodeModulesConfig, error)
	Pods(ctx context.Context, node string, onlyPlugins bool) ([]*corev1.Pod, error)
	Workloads(ctx context.Context, withClaims bool) (nodeplan.Workloads, error)

	CreateConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error
	// WriteConfig writes a plan's spec and logins, if the NodeModulesConfig has not changed since the plan was made.
	WriteConfig(ctx context.Context, np *nodeplan.NodePlan) error
	DeleteConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error
	// WriteNode writes a plan's labels, annotations, taints and cordon, and then its events. It returns the new Node.
	WriteNode(ctx context.Context, np *nodeplan.NodePlan) (*nodeplan.Node, error)
	// Evict does not wait for the pod to end. If a disruption budget refuses the eviction, that is no error.
	Evict(ctx context.Context, pod *corev1.Pod) error
	// WriteStatus writes a status, if the Module has not changed since it was read, and then the events.
	WriteStatus(ctx context.Context, m *nodeplan.Module, status *v1beta1.ModuleStatus, events []nodeplan.Event) error
	RemoveFinalizer(ctx context.Context, m *nodeplan.Module) error
	// PatchPolicy is given a policy's name, which "/status" may follow.
	PatchPolicy(ctx context.Context, path string, patch kube.Patch) error

	// LogFailure is told the outcome of each action, so err may be nil. What has failed is left to the next run.
	LogFailure(err error, action, object string)
}

// clusterAPI implements API for a real cluster.
type clusterAPI struct {
	client    *apiclient.Client
	revisions []*appsv1.ControllerRevision
	// logins reads the Modules' registry logins on its first call.
	logins func() (map[string][]byte, error)
}

func (a *clusterAPI) Modules(ctx context.Context) ([]*nodeplan.Module, error) {
	live, err := a.client.ListModules(ctx)
	return accept.InForce(live, a.revisions), err
}

func (a *clusterAPI) Node(ctx context.Context, name string) (*nodeplan.Node, error) {
	node, err := a.client.Core.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return nodeplan.NodeFrom(node), nil
}

func (a *clusterAPI) Config(ctx context.Context, node string) (*v1beta1.NodeModulesConfig, error) {
	config, err := a.client.Configs.Get(ctx, node, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return config, err
}

func (a *clusterAPI) Configs(ctx context.Context) ([]v1beta1.NodeModulesConfig, error) {
	list, err := a.client.Configs.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (a *clusterAPI) Pods(ctx context.Context, node string, onlyPlugins bool) ([]*corev1.Pod, error) {
	// The API server's cache has an index by node. Without the resourceVersion, it would read all pods from etcd.
	options := metav1.ListOptions{FieldSelector: "spec.nodeName=" + node, ResourceVersion: "0"}
	if onlyPlugins {
		options.LabelSelector = metav1.FormatLabelSelector(snapshot.PluginPods.LabelSelector)
	}
	list, err := a.client.Core.CoreV1().Pods("").List(ctx, options)
	if err != nil {
		return nil, err
	}
	return kube.Pointers(list.Items), nil
}

func (a *clusterAPI) Workloads(ctx context.Context, withClaims bool) (workloads nodeplan.Workloads, err error) {
	workloads.DisruptionBudgets, err = a.client.ListDisruptionBudgets(ctx)
	if err == nil && withClaims {
		workloads.Claims, err = a.client.ListClaims(ctx)
	}
	return workloads, err
}

func (a *clusterAPI) CreateConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	return writeAsHooks(ctx, a.client.KMM.Post().Resource(kube.NodeModulesConfigs).Body(config))
}

// writeAsHooks names the field manager, by which the webhook's configuration leaves the request out.
func writeAsHooks(ctx context.Context, request *rest.Request) error {
	return kube.Write(ctx, request.Param("fieldManager", "kernel-modules-hooks"))
}

func (a *clusterAPI) WriteConfig(ctx context.Context, np *nodeplan.NodePlan) error {
	patch := kube.Guarded(np.NMC.ResourceVersion).
		Set("/metadata/ownerReferences", []metav1.OwnerReference{np.Owner()}).
		Set("/spec", np.Spec)
	if np.ChangesLogins() {
		logins, err := a.patchOfLogins(np)
		a.LogFailure(err, "give a node its logins", np.Node.Name)
		patch = append(patch, logins...)
	}
	request := a.client.KMM.Patch(types.JSONPatchType).Resource(kube.NodeModulesConfigs).Name(np.Node.Name)
	return writeAsHooks(ctx, request.Body(patch.JSON()))
}

func (a *clusterAPI) DeleteConfig(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	return a.client.Configs.Delete(ctx, config.Name, *metav1.NewRVDeletionPrecondition(config.ResourceVersion))
}

func (a *clusterAPI) WriteNode(ctx context.Context, np *nodeplan.NodePlan) (*nodeplan.Node, error) {
	node, err := patchNode(ctx, a.client, np)
	if err != nil {
		return nil, err
	}
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
	a.client.RecordEvents(ctx, about, np.Events)
	return nodeplan.NodeFrom(node), nil
}

func patchNode(ctx context.Context, client *apiclient.Client, np *nodeplan.NodePlan) (*corev1.Node, error) {
	patch := NodePatch(np).JSON()
	return client.Core.CoreV1().Nodes().Patch(ctx, np.Node.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
}

func (a *clusterAPI) Evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	}
	// Without MaxRetries(0), the client would wait and try again for as long as a disruption budget refuses.
	err := a.client.Core.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
	if err == nil || apierrors.IsTooManyRequests(err) || kube.IsStale(err) {
		return nil
	}
	return fmt.Errorf("evicting pod %s/%s: %w", pod.Namespace, pod.Name, err)
}

func (a *clusterAPI) WriteStatus(
	ctx context.Context, m *nodeplan.Module, status *v1beta1.ModuleStatus, events []nodeplan.Event,
) error {
	err := a.client.PatchModule(ctx, m.Ref(), kube.Guarded(m.ResourceVersion).Set("/status", status), "status")
	if err == nil {
		a.client.RecordEvents(ctx, apiclient.ModuleReference(&m.ObjectMeta), events)
	}
	return err
}

func (a *clusterAPI) RemoveFinalizer(ctx context.Context, m *nodeplan.Module) error {
	return a.client.RemoveFinalizer(ctx, &m.ObjectMeta)
}

func (a *clusterAPI) LogFailure(err error, action, object string) {
	a.client.LogFailure(err, action, object)
}
