package nodes_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

func namesNode(reason, message string) OmegaMatcher {
	return ConsistOf(And(
		HaveField("Reason", reason),
		HaveField("Message", ContainSubstring(message)),
		HaveField("Count", int32(1)),
	))
}

var _ = Describe("A selected node with a taint that keeps the Module out", func() {
	var m *nodeplan.Module
	var w *world
	BeforeEach(func() {
		m = module("a", "a:1", fixture.Selector{"gpu": ""})
		w = newWorld(m)
		taint := corev1.Taint{Key: "dedicated.deckhouse.io", Value: "gpu", Effect: corev1.TaintEffectNoExecute}
		w.node.Taints = []corev1.Taint{taint}
	})

	It("is named with its taint, and does not count against Ready", func() {
		status := statusOf(m, w.settle(), newWorld(m).settle())
		Expect(status.NotReady).To(namesNode(v1beta1.ReasonUntoleratedTaint, "dedicated.deckhouse.io=gpu:NoExecute"))
		counts := v1beta1.NodeCounts{NodesMatchingSelectorNumber: 1, DesiredNumber: 1, AvailableNumber: 1}
		Expect(*status.ModuleLoader).To(Equal(counts))
		Expect(meta.FindStatusCondition(status.Conditions, v1beta1.ConditionReady)).To(And(
			HaveField("Status", metav1.ConditionTrue),
			HaveField("Message", ContainSubstring("off 1 of the selected nodes")),
		))
		Expect(w.plan().Obstacle(m.Ref())).To(HavePrefix(v1beta1.ReasonUntoleratedTaint))
		Expect(w.plan().StateOf(m.Ref()).Reason).To(Equal(v1beta1.ReasonUntoleratedTaint))
	})

	DescribeTable("is not named if",
		func(change func()) {
			change()
			Expect(statusOf(m, w.settle()).NotReady).To(BeEmpty())
		},
		Entry("it loses the selected label", func() { delete(w.node.Labels, "gpu") }),
		Entry("the Module has nothing to load", func() { m.Spec.ModuleLoader = nil }),
		Entry("it is not going to get the ready label that the Module selects on", func() {
			base := module("base", "b:1", fixture.Selector{"other": ""})
			w.modules, m.Spec.Selector = append(w.modules, base), fixture.Selector{base.Ref().ReadyLabel(): ""}
		}),
	)
})

var _ = It("A plugin without a loader names the taint of a new Deckhouse node that it waits for", func() {
	m := module("a", "", fixture.Selector{})
	m.Spec.ModuleLoader = nil
	m.Spec.DevicePlugin = fixture.FromYAML[v1beta1.DevicePluginSpec](`container: {image: "p:1"}`)
	w := newWorld(m)
	w.node.Taints = []corev1.Taint{{Key: v1beta1.TaintCSINotBootstrapped, Effect: corev1.TaintEffectNoSchedule}}
	status := statusOf(m, w.settle())
	Expect(status.NotReady).To(namesNode(v1beta1.ReasonPluginNotReady, v1beta1.TaintCSINotBootstrapped))
})

var _ = Describe("A startup taint", func() {
	taint := corev1.Taint{Key: "acme/starting", Value: "yes", Effect: corev1.TaintEffectNoSchedule}
	var m *nodeplan.Module
	var w *world
	BeforeEach(func() {
		m = module("a", "a:1", fixture.Selector{})
		m.Spec.StartupTaint = &v1beta1.StartupTaint{Key: taint.Key}
		w = newWorld(m)
		w.node.Taints = []corev1.Taint{taint}
	})
	putBack := func() {
		Expect(w.settle().node.Taints).To(BeEmpty())
		w.node.Taints = []corev1.Taint{taint}
	}

	It("stays, and is named, once something has put it back", func() {
		putBack()
		Expect(w.settle().node.Taints).To(ConsistOf(taint))
		Expect(w.plan().ChangesNode()).To(BeFalse())
		Expect(m.Status.NotReady).To(namesNode(v1beta1.ReasonStartupTaintRestored, "acme/starting=yes:NoSchedule"))
		Expect(meta.IsStatusConditionTrue(m.Status.Conditions, v1beta1.ConditionReady)).To(BeTrue())

		w.node.Taints = nil
		Expect(statusOf(m, w.settle()).NotReady).To(BeEmpty())
	})

	It("is removed again in the next boot, also if the hooks did not see the module missing", func() {
		putBack()
		w.node.BootID = "second"
		w.reportSuccess()
		Expect(w.settle().node.Taints).To(BeEmpty())
	})

	It("is removed again for a Module that has yet to load", func() {
		putBack()
		next := module("b", "b:1", fixture.Selector{})
		next.Spec.StartupTaint, w.modules = m.Spec.StartupTaint, append(w.modules, next)
		Expect(w.settle().node.Taints).To(BeEmpty())
	})

	It("stays until Deckhouse has set the node up", func() {
		uninitialized := corev1.Taint{Key: v1beta1.TaintUninitialized, Effect: corev1.TaintEffectNoSchedule}
		w.node.Taints = append(w.node.Taints, uninitialized)
		Expect(w.settle().isReady(m)).To(BeTrue())
		Expect(w.node.Taints).To(HaveLen(2))
		w.node.Taints = w.node.Taints[:1]
		Expect(w.settle().node.Taints).To(BeEmpty())
	})

	It("leaves no annotation once its Module is gone", func() {
		w.settle().modules = nil
		Expect(w.settle().node.Annotations).To(BeEmpty())
	})
})
