package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

var _ = Describe("A node with a loaded module", func() {
	const firstLoad = "load acme a:" + sandbox.Kernel
	var node string
	var ref v1beta1.ModuleRef
	BeforeEach(func() {
		node = addNode("a")
		ref = loaded(module("acme", "a:$KERNEL_FULL_VERSION"))
	})

	It("unloads it when it loses its label, and loads it when the label is back", func() {
		k.Run("label node " + node + " pool-")
		k.Status(ref, Counts(0, 0, 0), HaveField("NotReady", BeEmpty()))
		k.Run("label node " + node + " pool=" + ns)
		k.WaitReady(ref, 1)
		Expect(history(node)).To(Equal([]string{firstLoad, "unload acme", firstLoad}))
	})

	It("is not counted after a reboot until it has loaded it again", func() {
		configure(`{worker: {nodeSelector: {worker: here}}}`) // This removes the worker, so that the load has to wait.
		Eventually(box.Fleet.HasWorker).WithArguments(node).Should(BeFalse())
		setStatus(node, rebooted)
		k.Status(ref, Counts(1, 1, 0), NotReady(v1beta1.ReasonWaitingForWorker, "", node))
		Expect(k.Labels(node)).NotTo(HaveKey(ref.ReadyLabel()))
		k.Run("label node " + node + " worker=here")
		k.WaitReady(ref, 1)
		Eventually(k.Events).WithArguments(node).Should(Equal([]string{"ModuleLoaded", "ModuleLoaded"}))
	})

	It("loads the new image once, and unloads nothing, after a reboot into another kernel", func() {
		setStatus(node, rebooted, onKernel("6.8.0-50-generic"))
		Eventually(k.Events).WithArguments(node).Should(Equal([]string{"ModuleLoaded", "ModuleLoaded"}))
		Expect(historyAfterCatchUp(node)).To(Equal([]string{"load acme a:6.8.0-50-generic"}))
	})

	It("ignores a cordon and pressure, and loads it again after a reboot while cordoned", func() {
		k.Run("cordon " + node)
		const taints = "node.kubernetes.io/unschedulable:NoSchedule node.kubernetes.io/disk-pressure:NoSchedule"
		k.Run("taint node " + node + " " + taints)
		Expect(historyAfterCatchUp(node)).To(Equal([]string{firstLoad}))
		setStatus(node, rebooted)
		Eventually(history).WithArguments(node).Should(Equal([]string{firstLoad}))
		k.WaitReady(ref, 1)
	})

	It("unloads it for a NoExecute taint", func() {
		k.Run("taint node " + node + " reserved:NoExecute")
		excluded := NotReady(v1beta1.ReasonUntoleratedTaint, "reserved:NoExecute", node)
		k.Status(ref, Counts(0, 0, 0), HaveField("NotReady", HaveLen(1)), excluded)
		Expect(history(node)).To(Equal([]string{firstLoad, "unload acme"}))
	})

	It("stops trying to unload a busy module when the Module selects it again", func() {
		box.Fleet.Kernel(node).Hold("acme", true)
		k.Run("label node " + node + " pool-")
		k.Status(ref, NotReady(v1beta1.ReasonUnloadFailed, "in use", node))
		k.Run("label node " + node + " pool=" + ns)
		k.WaitReady(ref, 1)
		box.Fleet.Kernel(node).Hold("acme", false)
		Expect(k.NMC(node).Status.Pending).To(BeEmpty())
		Expect(k.Events(node)).To(Equal([]string{"ModuleLoaded"}))
		Expect(historyAfterCatchUp(node)).To(Equal([]string{firstLoad}))
	})

	It("keeps trying to unload a busy module of a deleted Module", func() {
		box.Fleet.Kernel(node).Hold("acme", true)
		k.Delete(ref)
		k.Status(ref, NotReady(v1beta1.ReasonUnloadFailed, "in use", node))
		box.Fleet.Kernel(node).Hold("acme", false)
		k.WaitGone(ref)
	})

	It("loses its NodeModulesConfig when it is deleted", func() {
		k.Run("delete node " + node)
		k.Status(ref, Counts(0, 0, 0))
		Eventually(k.NMC).WithArguments(node).Should(BeNil())
	})

	It("keeps the module when its config is deleted, or its worker is replaced", func() {
		k.Run("delete nmc --wait=false " + node)
		k.Run("delete pods --selector=app=worker --namespace " + v1beta1.Namespace)
		Expect(historyAfterCatchUp(node)).To(Equal([]string{firstLoad}))
		k.WaitReady(ref, 1)
	})

	DescribeTable("holds a deleted Module while it is down, until",
		func(end func()) {
			takeDown(node)
			k.Delete(ref)
			k.Status(ref, NotReady(v1beta1.ReasonNodeNotReady, "unload", node))
			end()
			k.WaitGone(ref)
		},
		Entry("it returns", func() { setStatus(node, up) }),
		Entry("it returns rebooted", func() { setStatus(node, up, rebooted) }),
		Entry("it is deleted", func() { k.Run("delete node " + node) }),
	)
})
