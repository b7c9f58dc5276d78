package worker_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

var suite *testing.T

func TestWorker(t *testing.T) {
	suite = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "worker")
}

// onNode runs a spec against a simulated node, with a fake clock that jumps ahead whenever all goroutines wait.
func onNode(spec func(*node)) func() {
	return func() {
		synctest.Test(suite, func(*testing.T) {
			defer GinkgoRecover()
			n := &node{kernel: sim.NewKernel(kernel.Boot{ID: "first", Release: "6.1"}), stop: func() {}}
			n.changesLeft.Store(unlimited)
			defer func() { n.stop() }()
			n.start()
			spec(n)
		})
	}
}

// unlimited is more changes than any spec makes.
const unlimited = 1 << 30

// node is a simulated node with a running worker, and the NMC that the API server would store for it.
type node struct {
	kernel *sim.Kernel
	traits traits
	disk   sim.Disk
	worker *worker.Worker
	stop   func()
	// crashDelay is for bootWithUnit.
	crashDelay time.Duration

	// changesLeft counts down the worker's changes to the node. After the last one, nothing that the worker does has
	// an effect, as if it had been killed.
	changesLeft                     atomic.Int64
	diskFull, apiDown, registryDown atomic.Bool
	lacksSystemd                    atomic.Bool
	loads                           atomic.Int64

	mu     sync.Mutex
	config v1beta1.NodeModulesConfig
	writes int
}

var errKilled = errors.New("killed")

func (n *node) change(do func() error) error {
	if n.changesLeft.Add(-1) < 0 {
		return errKilled
	}
	return do()
}

func (n *node) parts() worker.Node {
	return worker.Node{
		Kernel: killableKernel{n.kernel, n}, Images: sim.Images{Down: &n.registryDown},
		Host: killableDisk{&n.disk, n}, Journal: killableDisk{&n.disk, n}, Boot: bootFiles{&n.disk, n},
		Key: &n.disk.Key, Report: n.report, Log: slog.New(slog.DiscardHandler),
	}
}

func (n *node) start() {
	GinkgoHelper()
	n.stop()
	var err error
	n.worker, err = worker.New(n.parts())
	Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() { n.worker.Run(ctx) })
	n.stop = func() { cancel(); done.Wait() }
	if config := n.stored(); config.Generation > 0 && !n.apiDown.Load() {
		n.worker.Observe(config)
	}
	synctest.Wait()
}

// reboot restarts the node without warning, like a power failure.
func (n *node) reboot() {
	n.powerCycle("6.1")
	n.start()
}

// powerCycle boots a kernel, and starts no worker.
func (n *node) powerCycle(release string) {
	n.changesLeft.Store(0)
	n.stop()
	n.changesLeft.Store(unlimited)
	installed := n.kernel.Installed()
	n.kernel = sim.NewKernel(kernel.Boot{ID: n.kernel.Boot().ID + "+", Release: release})
	n.kernel.SetInstalled(installed...)
}

func (n *node) report(_ context.Context, update *v1beta1.NodeModulesConfig) error {
	if n.apiDown.Load() || n.changesLeft.Load() < 0 {
		return errors.New("no answer")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.config.Status = *update.Status.DeepCopy()
	n.writes++
	return nil
}

func (n *node) stored() *v1beta1.NodeModulesConfig {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.config.DeepCopy()
}

func (n *node) status() v1beta1.NodeModulesConfigStatus { return n.stored().Status }

// ask sets the NMC's spec, and returns when the worker has done all that it can without waiting.
func (n *node) ask(entries ...v1beta1.NodeModuleSpec) {
	n.mu.Lock()
	n.config.Spec.Modules = entries
	n.config.Generation++
	n.mu.Unlock()
	n.worker.Observe(n.stored())
	synctest.Wait()
}

func (n *node) residents() []string {
	residents, _ := n.kernel.Residents()
	return slices.Sorted(maps.Keys(residents))
}

// pass advances the fake clock.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// entry returns an entry that loads the kernel module of the same name, and that lets the worker swap at once.
// fields is the rest of its config, as YAML.
func entry(name, image string, fields ...string) v1beta1.NodeModuleSpec {
	config := v1beta1.ModuleConfig{}
	for _, text := range fields {
		config = *fixture.FromYAML[v1beta1.ModuleConfig](text)
	}
	config.KernelVersion, config.ContainerImage = "6.1", image
	if config.Modprobe.ModuleName == "" {
		config.Modprobe.ModuleName = name
	}
	return v1beta1.NodeModuleSpec{
		ModuleItem: v1beta1.ModuleItem{ModuleRef: v1beta1.ModuleRef{Namespace: "drv", Name: name}},
		Config:     config,
		Turn:       &v1beta1.Turn{Step: v1beta1.StepSwapping},
	}
}

func pending(reason string) OmegaMatcher {
	return HaveField("Pending", ConsistOf(HaveField("Reason", reason)))
}

// killableKernel and killableDisk count each change against changesLeft.
type killableKernel struct {
	*sim.Kernel
	n *node
}

func (k killableKernel) Load(ctx context.Context, d *kernel.PreparedLoad) (ignored []string, err error) {
	k.n.loads.Add(1)
	return nil, k.n.change(func() error {
		_, err := sim.PanickingKernel{Kernel: k.Kernel, Panic: func() { k.n.changesLeft.Store(-1) }}.Load(ctx, d)
		return err
	})
}

func (k killableKernel) Remove(name string) error {
	if residents, _ := k.Residents(); residents[name].References > 0 {
		return errors.New("rmmod: ERROR: the module is in use")
	}
	if k.n.traits.hangsInRemove(name) {
		return errKilled
	}
	return k.n.change(func() error { return k.Kernel.Remove(name) })
}

func (k killableKernel) Restore(ctx context.Context, name string) error {
	return k.n.change(func() error { return k.Kernel.Restore(ctx, name) })
}

type killableDisk struct {
	*sim.Disk
	n *node
}

func (d killableDisk) Write(data []byte) error {
	if d.n.diskFull.Load() {
		return errors.New("no space left on device")
	}
	return d.n.change(func() error { return d.Disk.Write(data) })
}

func (d killableDisk) InstallFirmware(owner v1beta1.ModuleRef, image, dir string) error {
	return d.n.change(func() error { return d.Disk.InstallFirmware(owner, image, dir) })
}

func (d killableDisk) RemoveFirmware(owner v1beta1.ModuleRef) error {
	return d.n.change(func() error { return d.Disk.RemoveFirmware(owner) })
}

func (d killableDisk) Blacklist(owner v1beta1.ModuleRef, modules []string) error {
	return d.n.change(func() error { return d.Disk.Blacklist(owner, modules) })
}
