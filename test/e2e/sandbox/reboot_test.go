package sandbox_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/cli"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

const newerKernel = "6.12.0-1-generic"

func install(node, kernels string) {
	GinkgoHelper()
	k.Run("annotate --overwrite node " + node + " " + sim.InstalledKernelsAnnotation + "=" + kernels)
}

// rebootCheck returns what the command prints, and then its exit code.
func rebootCheck(args ...string) string {
	var out bytes.Buffer
	args = append([]string{"reboot-check", "--kubeconfig", filepath.Join(k.Dir, "admin.kubeconfig")}, args...)
	code := cli.Run(args, strings.NewReader(""), &out, &out)
	return fmt.Sprint(out.String(), "exit ", code)
}

func unsafeFor(reason, message string) OmegaMatcher {
	return Condition(v1beta1.ConditionRebootUnsafe, metav1.ConditionTrue, reason, message)
}

var _ = Describe("A node that has installed a newer kernel", func() {
	It("is unsafe to reboot until each Module has an image for it, and then needs no registry", func() {
		node, other := addNode("a"), addNode("b")
		m := module("acme", "acme:${KERNEL_FULL_VERSION}")
		m.Spec.ModuleLoader.LoadAtBoot = true
		m.Spec.ModuleLoader.Container.KernelMappings[0].Regexp = "^" + sandbox.Kernel
		ref := k.Create(m)
		k.WaitReady(ref, 2)
		Eventually(rebootCheck).Should(HaveSuffix("exit 0"))

		install(node, "5.4.0,"+newerKernel)
		k.Status(ref, unsafeFor(v1beta1.ReasonNoKernelMapping, newerKernel))
		k.WaitReady(ref, 2)
		Eventually(k.Labels).WithArguments(node).Should(HaveKeyWithValue(v1beta1.RebootUnsafeLabel, "true"))
		Expect(rebootCheck()).To(MatchRegexp(
			`%s +%s +False +%s +NoKernelMapping: (?s:.*)1 of 2 nodes\nexit 1$`, node, newerKernel, ref))
		Expect(rebootCheck("node/"+other, "-o", "json")).To(MatchRegexp(`"safe": true(?s:.*)exit 0$`))
		Expect(rebootCheck("nowhere")).To(HaveSuffix("no node \"nowhere\"\nexit 1"))

		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.ModuleLoader.Container.KernelMappings[0].Regexp = "." })
		Eventually(rebootCheck).WithArguments(node).Should(MatchRegexp(newerKernel + " +True(?s:.*)exit 0$"))
		Eventually(k.Labels).WithArguments(node).ShouldNot(HaveKey(v1beta1.RebootUnsafeLabel))
		Expect(history(node)).To(HaveLen(1))

		box.Fleet.RegistryDown.Store(true)
		DeferCleanup(box.Fleet.RegistryDown.Store, false)
		setStatus(node, onKernel(newerKernel), rebooted)
		Eventually(k.NMC).WithArguments(node).Should(
			HaveField("Status.Modules", ConsistOf(HaveField("Config.KernelVersion", newerKernel))))
		k.WaitReady(ref, 2)
		Expect(history(node)).To(Equal([]string{"load acme acme:" + newerKernel}))

		By("taking the workers away")
		configure("{worker: {nodeSelector: {nowhere: ''}}}")
		Eventually(rebootCheck).Should(MatchRegexp("no ready worker(?s:.*)2 of 2 nodes\nexit 1$"))
	})

	It("has its image built ahead, also for the older version that it is held on", func() {
		registry := StartRegistry()
		setDockerfile("FROM first")
		m := toBuild("built", registry.Host+"/acme:v1-${KERNEL_FULL_VERSION}")
		m.Spec.ModuleLoader.Container.Version = "v1"
		node := addNode("a", func(node *corev1.Node) { node.Labels[m.Ref().VersionLabel()] = "v1" })
		ref := k.Create(m)
		k.RunJobs(ns, 1)
		k.WaitReady(ref, 1)
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			loader := &spec.ModuleLoader.Container
			loader.Version = "v2"
			loader.KernelMappings[0].ContainerImage = registry.Host + "/acme:v2-$KERNEL_FULL_VERSION"
		})
		k.RunJobs(ns, 1)

		install(node, newerKernel)
		k.Status(ref, unsafeFor(v1beta1.ReasonBuilding, "v1-"+newerKernel), Counts(1, 1, 1))
		k.RunJobs(ns, 1)
		Eventually(rebootCheck).Should(HaveSuffix("exit 0"))
		Expect(registry.Pushed()).To(ConsistOf("v1-"+sandbox.Kernel, "v2-"+sandbox.Kernel, "v1-"+newerKernel))

		box.Fleet.RegistryDown.Store(true)
		DeferCleanup(box.Fleet.RegistryDown.Store, false)
		setStatus(node, onKernel(newerKernel), rebooted)
		Eventually(history).WithArguments(node).Should(ConsistOf(ContainSubstring("acme:v1-" + newerKernel + "@")))
	})
})

// rebootManager reboots each node that has Deckhouse's annotation.
type rebootManager struct {
	mu sync.Mutex
	// away has the boot of each node that has asked for a reboot, and has not been ready in a later one.
	away              map[string]string
	mostAway, reboots int
}

func startRebootManager(ref v1beta1.ModuleRef) *rebootManager {
	m := &rebootManager{away: map[string]string{}}
	ctx, cancel := context.WithCancel(ctx)
	watch := Must(k.Core.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{ResourceVersion: "0"}))
	var done sync.WaitGroup
	DeferCleanup(func() { cancel(); done.Wait() })
	done.Go(func() {
		defer GinkgoRecover()
		for event := range watch.ResultChan() {
			if node, ok := event.Object.(*corev1.Node); ok && m.observe(node, ref) {
				m.reboot(node.Name)
			}
		}
		Expect(ctx.Err()).To(HaveOccurred(), "the watch has ended early")
	})
	return m
}

// observe reports whether a node has newly asked for a reboot.
func (m *rebootManager) observe(node *corev1.Node, ref v1beta1.ModuleRef) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	boot, isAway := m.away[node.Name]
	_, isReady := node.Labels[ref.ReadyLabel()]
	_, isRequested := node.Annotations[v1beta1.DeckhouseRebootAnnotation]
	_, isUpdating := node.Annotations[v1beta1.LabelPrefix+ref.Namespace+"."+ref.Name+".turn"]
	if isAway && boot != node.Status.NodeInfo.BootID && isReady && !isUpdating {
		delete(m.away, node.Name)
	}
	if !isRequested || boot == node.Status.NodeInfo.BootID {
		return false
	}
	m.away[node.Name] = node.Status.NodeInfo.BootID
	m.mostAway, m.reboots = max(m.mostAway, len(m.away)), m.reboots+1
	return true
}

func (m *rebootManager) reboot(name string) {
	nodes := k.Core.CoreV1().Nodes()
	withoutRequest := `{"metadata": {"annotations": {"` + v1beta1.DeckhouseRebootAnnotation + `": null}}}`
	Must(nodes.Patch(ctx, name, types.MergePatchType, []byte(withoutRequest), metav1.PatchOptions{}))
	newBoot := kube.Patch{}.Set("/status/nodeInfo/bootID", uuid.NewUUID())
	Must(nodes.Patch(ctx, name, types.JSONPatchType, newBoot.JSON(), metav1.PatchOptions{}, "status"))
}

func (m *rebootManager) counts() (reboots, mostAway int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reboots, m.mostAway
}

var _ = Describe("A rollout with OnReboot and requestReboot", func() {
	It("updates 20 nodes, never more than two at once, and stops a broken image after the first two", func() {
		var nodes []string
		for i := range 20 {
			nodes = append(nodes, addNode(fmt.Sprint(i)))
		}
		ref := k.Create(withRollout(module("acme", "acme:1"), "{strategy: OnReboot, requestReboot: true}"))
		k.WaitReady(ref, 20)
		manager := startRebootManager(ref)

		started := time.Now()
		k.SetImage(ref, "acme:2")
		k.Status(ref, complete, noSlotInUse)
		AddReportEntry("the rollout took", time.Since(started).Round(time.Second))
		for _, node := range nodes {
			Expect(history(node)).To(Equal([]string{"load acme acme:2"}))
		}
		reboots, mostAway := manager.counts()
		Expect(reboots).To(Equal(20))
		Expect(mostAway).To(BeElementOf(1, 2))

		k.SetImage(ref, "broken:3")
		k.Status(ref, degraded(v1beta1.ReasonRolledBack, "No such device"), noSlotInUse, Counts(20, 20, 20))
		catchUp(nodes[0])
		reboots, mostAway = manager.counts()
		AddReportEntry(fmt.Sprintf("%d reboots for the broken image; at most %d nodes at once", reboots-20, mostAway))
		Expect(reboots).To(BeElementOf(21, 22))
		for _, node := range nodes {
			Expect(k.Node(node).Annotations).NotTo(HaveKey(v1beta1.DeckhouseRebootAnnotation))
			Eventually(box.Fleet.Files).WithArguments(node).Should(BeEmpty())
		}
	})
})
