package nodes_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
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
	// power lets one actor at a time stop or start the node. It is a channel so that the fake clock runs meanwhile.
	power      chan struct{}
	stopWorker func()

	// The world's lock guards the rest.
	kernel *sim.Kernel
	// blocksEviction is true while a disruption budget refuses evictions.
	blocksEviction bool
	// hidesBudget makes that refusal look like an admission webhook's, which no object announces.
	hidesBudget bool
	// losing names the Modules whose ready label the hooks have taken, and that are neither back nor gone yet.
	losing map[string]bool
	// announced names the Modules whose load in this boot the hooks have announced.
	announced map[string]bool
	// relabelled is true from a change of the version label until the cluster has converged.
	relabelled bool
	// wasDown is true if the node has been down since the hooks last saw it without their cordon.
	wasDown bool
	// wasUnselected is true if the node has stopped matching since the cluster last converged.
	wasUnselected bool
	// hasPanicked is true from a kernel panic until the next boot.
	hasPanicked bool
	// hangs is true if an unload never returns.
	hangs bool
	// adminCordon is true while an administrator has the node cordoned.
	adminCordon bool
	// installed lists the kernels on the node's disk, the newest last.
	installed []string
	// ignoresRequests is true if no reboot manager acts on the node.
	ignoresRequests bool
	// requestedReboots counts the reboots that the reboot manager has carried out.
	requestedReboots int
	// atRequest is the spec that the node had when it last asked for a reboot.
	atRequest *v1beta1.NodeModulesConfigSpec
}

func (w *world) addMachine() *machine {
	m := &machine{
		world:       w,
		wakeWatch:   make(chan struct{}, 1),
		wakeKubelet: make(chan struct{}, 1),
		power:       make(chan struct{}, 1),
		stopWorker:  func() {},
	}
	w.locked(func() {
		m.name, m.dice = "n"+w.nextVersion(), w.newDice()
		w.machines[m.name] = m
		w.pods[m.name] = []*corev1.Pod{{
			ObjectMeta: metav1.ObjectMeta{Namespace: m.name, Name: "app"},
			Spec:       corev1.PodSpec{NodeName: m.name},
		}}
		labels := map[string]string{corev1.LabelHostname: m.name, poolLabel: ""}
		if version := w.manifests[0].Spec.Version(); version != "" {
			labels[base.VersionLabel()], m.relabelled = w.someVersion(m.dice), true
		}
		m.kernel = sim.NewKernel(kernel.Boot{})
		w.putNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.name, UID: types.UID(m.name), Labels: labels}})
	})
	m.boot("6.1")
	w.actors.Go(m.runPlugin)
	w.actors.Go(m.runRebootManager)
	return m
}

// powerCycle stops the worker, and changes the node. If change returns true, it starts a new worker.
func (m *machine) powerCycle(change func() bool) {
	m.power <- struct{}{}
	defer func() { <-m.power }()
	m.stopWorker()
	var isUp bool
	m.locked(func() { isUp = m.nodes[m.name] != nil && m.ctx.Err() == nil && change() })
	if isUp {
		m.startWorker()
	}
}

// boot boots a kernel release, or the same one again if release is "".
func (m *machine) boot(release string) {
	m.powerCycle(func() bool {
		m.newKernel(cmp.Or(release, m.kernel.Boot().Release))
		return true
	})
}

func (m *machine) newKernel(release string) {
	m.tell("%s boots %s", m.name, release)
	if release != m.kernel.Boot().Release {
		m.forgetCrashes()
	}
	m.kernel, m.hasPanicked = sim.NewKernel(kernel.Boot{ID: m.nextVersion(), Release: release}), false
	m.kernel.SetInstalled(m.installed...)
	_ = m.disk.RequestReboot(false)
	m.losing, m.announced = map[string]bool{}, map[string]bool{}
	m.editNode(m.name, func(node *corev1.Node) {
		info := corev1.NodeSystemInfo{BootID: m.kernel.Boot().ID, KernelVersion: release}
		node.Status = corev1.NodeStatus{NodeInfo: info}
	})
}

func (m *machine) goDown() {
	m.powerCycle(func() bool {
		m.tell("%s goes down", m.name)
		// The hooks give up on a node that is down, because they have not taken it out of service.
		m.losing, m.wasDown = map[string]bool{}, true
		m.forgetCrashes()
		m.editNode(m.name, func(node *corev1.Node) {
			node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		})
		return false
	})
}

func (m *machine) isDown() bool {
	return len(m.nodes[m.name].Status.Conditions) > 0
}

// comeBack brings a node back in the same boot, unless it has panicked. On a node that is up, it restarts the worker.
func (m *machine) comeBack() {
	m.powerCycle(func() bool {
		m.tell("%s starts its worker", m.name)
		if m.hasPanicked {
			m.newKernel(m.kernel.Boot().Release)
		}
		m.editNode(m.name, func(node *corev1.Node) { node.Status.Conditions = nil })
		return true
	})
}

func (m *machine) startWorker() {
	node := worker.Node{
		Kernel:  watchedKernel{m.kernel, m},
		Images:  sim.Images{Down: &m.registryDown},
		Host:    &m.disk,
		Boot:    &m.disk,
		Journal: watchedDisk{&m.disk, m},
		Key:     &m.disk.Key,
		Report:  m.report,
		Log:     slog.New(slog.DiscardHandler),
	}
	newWorker := func() *worker.Worker {
		w, err := worker.New(node)
		if err != nil {
			panic(err)
		}
		return w
	}
	ctx, cancel := context.WithCancel(m.ctx)
	var done sync.WaitGroup
	m.stopWorker = func() { cancel(); done.Wait() }
	done.Go(func() {
		if m.disk.Files()[sim.UnitFile] != "" {
			_ = newWorker().LoadAtBoot(ctx) // It fails after a panic.
		}
		w := newWorker()
		done.Go(func() { m.watchConfig(ctx, w) })
		w.Run(ctx)
	})
}

func (m *machine) watchConfig(ctx context.Context, w *worker.Worker) {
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
}

// install adds a kernel to the node's disk. Its release must sort after the older ones.
func (m *machine) install(release string) {
	m.locked(func() {
		m.tell("%s installs %s", m.name, release)
		m.installed = slices.Compact(slices.Sorted(slices.Values(append([]string{"6.1", release}, m.installed...))))
		m.kernel.SetInstalled(m.installed...)
	})
}

// runRebootManager follows Deckhouse: it drains the node, removes the annotation, and boots the newest kernel.
func (m *machine) runRebootManager() {
	const drained = "update.node.deckhouse.io/drained"
	for m.ctx.Err() == nil {
		time.Sleep(5 * time.Second)
		var isRequested bool
		var newest string
		m.locked(func() {
			node := m.nodes[m.name]
			isRequested = node != nil && hasRebootAnnotation(node) && !m.isDown() && !m.ignoresRequests
			if isRequested {
				m.requestedReboots++
				newest = slices.Max(append([]string{m.kernel.Boot().Release}, m.installed...))
				m.editNode(m.name, func(node *corev1.Node) {
					node.Annotations[drained] = ""
					delete(node.Annotations, v1beta1.DeckhouseRebootAnnotation)
				})
			}
		})
		if !isRequested {
			continue
		}
		time.Sleep(m.dice.upTo(10 * time.Second))
		if m.dice.oneIn(2) { // A quick reboot never shows the node as down.
			m.goDown()
			time.Sleep(m.dice.upTo(20 * time.Second))
		}
		m.powerCycle(func() bool {
			m.newKernel(newest)
			m.editNode(m.name, func(node *corev1.Node) { delete(node.Annotations, drained) })
			return true
		})
	}
}

func hasRebootAnnotation(node *corev1.Node) bool {
	_, isSet := node.Annotations[v1beta1.DeckhouseRebootAnnotation]
	return isSet
}

func (m *machine) report(_ context.Context, update *v1beta1.NodeModulesConfig) error {
	return (&connection{world: m.world, dice: m.dice}).write(func() error {
		config := m.configs[m.name].DeepCopy()
		if config == nil || config.UID != update.UID || m.hasPanicked {
			return errNotFound
		}
		config.Status = *update.Status.DeepCopy()
		var reasons []string
		for _, pending := range config.Status.Pending {
			reasons = append(reasons, pending.Name+" "+pending.Reason)
		}
		m.tell("%s reports %d loaded, %v", m.name, len(config.Status.Modules), reasons)
		m.putConfig(config)
		return nil
	})
}

func isPlugin(pod *corev1.Pod) bool { return pod.Labels[v1beta1.RoleLabel] != "" }

// runPlugin stands in for the DaemonSets' controller and the kubelet.
func (m *machine) runPlugin() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.wakeKubelet:
		}
		time.Sleep(m.dice.upTo(2 * time.Second))
		m.locked(m.syncPlugins)
	}
}

func (m *machine) syncPlugins() {
	node := m.nodes[m.name]
	if node == nil {
		return
	}
	pods := slices.DeleteFunc(slices.Clone(m.pods[m.name]), isPlugin)
	for _, manifest := range m.manifests {
		ref := manifest.Ref()
		spec := m.specOfVersion(ref, node.Labels[ref.VersionReadyLabel()])
		if spec != nil && spec.DevicePlugin != nil && isLabelled(node, ref) {
			pods = append(pods, pluginPod(ref, spec))
		}
	}
	hasSameLabels := func(a, b *corev1.Pod) bool { return maps.Equal(a.Labels, b.Labels) }
	if !slices.EqualFunc(pods, m.pods[m.name], hasSameLabels) {
		m.pods[m.name] = pods
		m.changed()
	}
}

// specOfVersion returns the newest spec of a Module that has a version, or nil.
func (w *world) specOfVersion(ref v1beta1.ModuleRef, version string) *v1beta1.ModuleSpec {
	m := w.modules[ref.Name]
	if m == nil {
		return nil
	}
	for _, r := range append([]nodeplan.Revision{{Spec: m.Spec}}, m.History()...) {
		if r.Spec.Version() == version {
			return r.Spec
		}
	}
	return nil
}

// pluginPod returns the running pod of a spec's DaemonSet.
func pluginPod(ref v1beta1.ModuleRef, spec *v1beta1.ModuleSpec) *corev1.Pod {
	template := plugin.DaemonSet(ref, spec).Spec.Template
	return sim.Started(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       ref.Namespace,
			Name:            ref.Name,
			Labels:          template.Labels,
			OwnerReferences: []metav1.OwnerReference{{Kind: "DaemonSet", Controller: new(true)}},
		},
		Spec: template.Spec,
	})
}

// watchedKernel checks the invariants before each load and unload. It also adds two kinds of image: one that panics,
// and a base that is alien to its dependant.
type watchedKernel struct {
	*sim.Kernel
	m *machine
}

func (k watchedKernel) Load(ctx context.Context, load *kernel.PreparedLoad) ([]string, error) {
	name, image := load.Parts[0].Name, load.Parts[0].Identity.SrcVersion
	if name == dependant.Name && strings.Contains(k.Identity(base.Name).SrcVersion, "alien") {
		return nil, errors.New("unknown symbol")
	}
	if !strings.Contains(image, "panic") {
		return k.Kernel.Load(ctx, load)
	}
	k.m.locked(func() {
		k.m.hasPanicked = true
		k.m.checkCrash(name, image)
	})
	k.m.actors.Go(func() {
		time.Sleep(k.m.dice.upTo(20 * time.Second))
		k.m.comeBack()
	})
	<-ctx.Done()
	return nil, ctx.Err()
}

func (k watchedKernel) Remove(name string) error {
	var hasPanicked, hangs bool
	k.m.locked(func() {
		hasPanicked, hangs = k.m.hasPanicked, k.m.hangs
		k.m.checkUnload(name)
	})
	if hangs {
		<-k.m.ctx.Done()
	}
	if hasPanicked || hangs {
		return errLost
	}
	defer k.m.locked(k.m.forgetFinishedLosses)
	return k.Kernel.Remove(name)
}

// watchedDisk takes no more writes after a panic.
type watchedDisk struct {
	*sim.Disk
	m *machine
}

func (d watchedDisk) Write(data []byte) (err error) {
	d.m.locked(func() {
		err = errLost
		if !d.m.hasPanicked {
			err = d.Disk.Write(data)
		}
	})
	return err
}

// image returns the image of the loaded kernel module of a Module, or "".
func (m *machine) image(name string) string {
	return m.kernel.Identity(name).SrcVersion
}
