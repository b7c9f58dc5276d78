package sim

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/worker"
	"github.com/kernelmodules/kernel-modules/internal/worker/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/worker/env"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

const byNode = "node"

// Fleet makes a simulated node of every Node object. A node is down while its
// Ready condition is false or unknown, and runs a worker while it has a worker pod.
type Fleet struct {
	core                 kubernetes.Interface
	link                 *apiclient.Link
	log                  *slog.Logger
	nodes, pods, configs cache.SharedIndexInformer
	queue                workqueue.TypedRateLimitingInterface[string]
	machines             sync.Map // *machine by node name

	// RegistryDown fails every pull.
	RegistryDown atomic.Bool
	// Killed counts the workers that KillWorker has ended.
	Killed atomic.Int64
}

// machine is touched by one goroutine at a time, which the queue sees to. mu is for tests that look in.
type machine struct {
	uid  types.UID
	disk Disk

	mu      sync.Mutex
	kernel  *Kernel
	running atomic.Bool
	// doomed asks for the worker to be stopped, and another to be started.
	doomed     atomic.Bool
	writesLeft atomic.Int64

	worker     *worker.Worker
	workerPod  types.UID
	stopWorker func()
	observed   *v1beta1.NodeModulesConfig
}

// StartFleet simulates the nodes of a cluster until ctx ends. The module's CRDs must be installed.
func StartFleet(ctx context.Context, config *rest.Config, log *slog.Logger) (*Fleet, error) {
	f := &Fleet{log: log, queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())}
	var err error
	if f.core, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if f.link, err = apiclient.New(config); err != nil {
		return nil, err
	}
	kmm, err := kube.NewKMM(config)
	if err != nil {
		return nil, err
	}
	// One watch for all nodes: thousands from one process would measure the simulator.
	f.configs = cache.NewSharedIndexInformer(cache.NewListWatchFromClient(kmm, kube.NodeModulesConfigs, "", fields.Everything()), &v1beta1.NodeModulesConfig{}, 0, nil)
	factory := informers.NewSharedInformerFactory(f.core, 0)
	f.nodes, f.pods = factory.Core().V1().Nodes().Informer(), factory.Core().V1().Pods().Informer()
	if err := f.pods.AddIndexers(cache.Indexers{byNode: func(object any) ([]string, error) { return []string{nodeOf(object)}, nil }}); err != nil {
		return nil, err
	}
	enqueue := func(object any) { f.queue.Add(nodeOf(object)) }
	for _, informer := range []cache.SharedIndexInformer{f.nodes, f.pods, f.configs} {
		handler := cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, object any) { enqueue(object) }, DeleteFunc: enqueue}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, err
		}
		go informer.Run(ctx.Done())
	}
	context.AfterFunc(ctx, f.queue.ShutDown)
	for range 16 {
		go f.work(ctx)
	}
	return f, nil
}

// nodeOf returns the name of the node that a Node, a config or a pod is about.
func nodeOf(object any) string {
	switch o := object.(type) {
	case cache.DeletedFinalStateUnknown:
		return nodeOf(o.Obj)
	case *corev1.Node:
		return o.Name
	case *v1beta1.NodeModulesConfig:
		return o.Name
	case *corev1.Pod:
		return podNode(o)
	}
	return ""
}

// Kernel returns the kernel that a node runs now, or nil if it has not booted yet.
func (f *Fleet) Kernel(node string) *Kernel {
	value, _ := f.machines.Load(node)
	m, ok := value.(*machine)
	if !ok {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.kernel
}

// HasWorker reports whether a node's worker is running.
func (f *Fleet) HasWorker(node string) bool {
	value, _ := f.machines.Load(node)
	m, ok := value.(*machine)
	return ok && m.running.Load()
}

// OnNode calls seen with each version of each Node, without a watch of its own.
func (f *Fleet) OnNode(seen func(*corev1.Node)) {
	pass := func(object any) { seen(object.(*corev1.Node)) }
	_, _ = f.nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: pass, UpdateFunc: func(_, object any) { pass(object) }})
}

func (f *Fleet) work(ctx context.Context) {
	for {
		name, shutDown := f.queue.Get()
		if shutDown {
			return
		}
		if err := f.sync(ctx, name); err != nil && ctx.Err() == nil {
			f.log.Debug("simulating a node", "node", name, "error", err)
			f.queue.AddRateLimited(name)
		} else {
			f.queue.Forget(name)
		}
		f.queue.Done(name)
	}
}

func (f *Fleet) sync(ctx context.Context, name string) error {
	object, _, _ := f.nodes.GetStore().GetByKey(name)
	node, exists := object.(*corev1.Node)
	value, _ := f.machines.Load(name)
	m, _ := value.(*machine)
	if m != nil && (!exists || m.uid != node.UID) {
		m.stop()
		f.machines.Delete(name)
		m = nil
	}
	if !exists {
		return f.syncPods(ctx, name, false)
	}
	if m == nil {
		m = &machine{uid: node.UID}
		f.machines.Store(name, m)
	}
	if boot := (kernel.Boot{ID: node.Status.NodeInfo.BootID, Release: node.Status.NodeInfo.KernelVersion}); m.kernel == nil || m.kernel.boot != boot {
		m.stop()
		m.mu.Lock()
		m.kernel = NewKernel(boot)
		m.mu.Unlock()
	}
	if nodeplan.NodeFrom(node).Down {
		m.stop()
		return nil
	}
	if err := f.syncWorker(ctx, name, m); err != nil {
		return err
	}
	return f.syncPods(ctx, name, true)
}

func (f *Fleet) syncWorker(ctx context.Context, name string, m *machine) error {
	pod := f.workerPod(name)
	if m.doomed.Swap(false) || pod == nil || pod.UID != m.workerPod {
		m.stop()
	}
	if pod == nil {
		return nil
	}
	if m.worker == nil {
		running, cancel := context.WithCancel(ctx)
		journal := &mortalJournal{Disk: &m.disk, writesLeft: &m.writesLeft, kill: func() {
			cancel()
			f.Killed.Add(1)
			m.doomed.Store(true)
			f.queue.Add(name)
		}}
		w, err := worker.New(worker.Node{
			Kernel: m.kernel, Images: Images{Down: &f.RegistryDown}, Host: &m.disk, Journal: journal, Report: f.link.Report, Log: f.log.With("node", name),
			Unmanaged: slices.Contains(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: env.Unmanaged, Value: "true"}),
		})
		if err != nil {
			cancel()
			return err
		}
		var done sync.WaitGroup
		m.running.Store(true)
		done.Go(func() {
			defer m.running.Store(false)
			w.Run(running)
		})
		m.worker, m.workerPod, m.stopWorker = w, pod.UID, func() { cancel(); done.Wait() }
	}
	object, _, _ := f.configs.GetStore().GetByKey(name)
	if config, ok := object.(*v1beta1.NodeModulesConfig); ok && config != m.observed {
		m.observed = config
		m.worker.Observe(config)
	}
	return nil
}

func (m *machine) stop() {
	if m.worker != nil {
		m.stopWorker()
	}
	m.worker, m.workerPod, m.observed = nil, "", nil
}
