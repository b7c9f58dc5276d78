package nodes_test

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/worker"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

// machine is a node with the real worker.
type machine struct {
	*world
	name                   string
	dice                   *dice
	disk                   sim.Disk
	wakeWatch, wakeKubelet chan struct{}
	stopWorker             func()

	// The world's lock guards the rest.
	kernel *sim.Kernel
	// blocksEviction is true while a disruption budget refuses evictions.
	blocksEviction bool
	// out is true while the rollout has the node out of service.
	out bool
	// booting is true from a boot until the hooks have announced the load.
	booting bool
	// adminCordon is true while an administrator has the node cordoned.
	adminCordon bool
}

func (w *world) addMachine() {
	m := &machine{
		world:       w,
		wakeWatch:   make(chan struct{}, 1),
		wakeKubelet: make(chan struct{}, 1),
		stopWorker:  func() {},
	}
	w.locked(func() {
		m.name, m.dice = "n"+w.nextVersion(), w.newDice()
		w.machines[m.name] = m
		w.pods[m.name] = []*corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "app"},
			Spec:       corev1.PodSpec{NodeName: m.name},
		}}
		w.putNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.name, UID: types.UID(m.name)}})
	})
	m.boot("6.1")
	w.actors.Go(m.runPlugin)
}

func (m *machine) boot(release string) {
	m.stopWorker()
	m.locked(func() {
		m.tell("%s boots %s", m.name, release)
		m.kernel, m.booting = sim.NewKernel(kernel.Boot{ID: m.nextVersion(), Release: release}), true
		m.editNode(m.name, func(node *corev1.Node) {
			info := corev1.NodeSystemInfo{BootID: m.kernel.Boot().ID, KernelVersion: release}
			node.Status = corev1.NodeStatus{NodeInfo: info}
		})
	})
	m.startWorker()
}

func (m *machine) goDown() {
	m.stopWorker()
	m.locked(func() {
		m.tell("%s goes down", m.name)
		m.out = false
		m.editNode(m.name, func(node *corev1.Node) {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		})
	})
}

// comeBack brings a node back in the same boot. On a node that is up, it restarts the worker.
func (m *machine) comeBack() {
	m.stopWorker()
	m.locked(func() {
		m.tell("%s starts its worker", m.name)
		m.editNode(m.name, func(node *corev1.Node) { node.Status.Conditions = nil })
	})
	m.startWorker()
}

func (m *machine) startWorker() {
	w, err := worker.New(worker.Node{
		Kernel:  watchedKernel{m.kernel, m},
		Images:  sim.Images{},
		Host:    &m.disk,
		Journal: &m.disk,
		Report:  m.report,
		Log:     slog.New(slog.DiscardHandler),
	})
	if err != nil {
		panic(err)
	}
	ctx, cancel := context.WithCancel(m.ctx)
	var done sync.WaitGroup
	m.stopWorker = func() { cancel(); done.Wait() }
	done.Go(func() { w.Run(ctx) })
	done.Go(func() {
		for ctx.Err() == nil {
			var config *v1beta1.NodeModulesConfig
			m.locked(func() { config = m.configs[m.name] })
			if config != nil {
				time.Sleep(m.dice.upTo(300 * time.Millisecond))
				w.Observe(config)
			}
			select {
			case <-ctx.Done():
			case <-m.wakeWatch:
			}
		}
	})
}

func (m *machine) report(_ context.Context, update *v1beta1.NodeModulesConfig) error {
	return (&connection{world: m.world, dice: m.dice}).write(func() error {
		config := m.configs[m.name].DeepCopy()
		if config == nil || config.UID != update.UID {
			return errNotFound
		}
		config.Status = *update.Status.DeepCopy()
		var reasons []string
		for _, pending := range config.Status.Pending {
			reasons = append(reasons, pending.Reason)
		}
		m.tell("%s reports %d loaded, %v", m.name, len(config.Status.Modules), reasons)
		m.putConfig(config)
		return nil
	})
}

func isPlugin(pod *corev1.Pod) bool { return pod.Labels[v1beta1.RoleLabel] != "" }

// runPlugin stands in for the DaemonSet's controller and the kubelet.
func (m *machine) runPlugin() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.wakeKubelet:
		}
		time.Sleep(m.dice.upTo(2 * time.Second))
		m.locked(func() {
			set, node := plugin.DaemonSet(ref, m.module.Spec), m.nodes[m.name]
			if set == nil || node == nil || isLabelled(node) == slices.ContainsFunc(m.pods[m.name], isPlugin) {
				return
			}
			m.pods[m.name] = slices.DeleteFunc(slices.Clone(m.pods[m.name]), isPlugin)
			if isLabelled(node) {
				m.pods[m.name] = append(m.pods[m.name], startedPod(&set.Spec.Template))
			}
			m.changed()
		})
	}
}

// startedPod returns the running pod of a plugin's DaemonSet.
func startedPod(template *corev1.PodTemplateSpec) *corev1.Pod {
	return sim.Started(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       ref.Namespace,
			Name:            "plugin",
			Labels:          template.Labels,
			OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}},
		},
		Spec: template.Spec,
	})
}

// watchedKernel checks the invariants before each unload.
type watchedKernel struct {
	*sim.Kernel
	m *machine
}

func (k watchedKernel) Remove(name string) error {
	k.m.locked(k.m.checkUnload)
	return k.Kernel.Remove(name)
}

func (m *machine) image() string {
	return m.kernel.Identity(ref.Name).SrcVersion
}
