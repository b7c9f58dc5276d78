package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

func tainted(keys ...string) func(*corev1.Node) {
	return func(node *corev1.Node) {
		for _, key := range keys {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
		}
	}
}

var _ = Describe("On Deckhouse's nodes, a Module", func() {
	It("loads on a new node, and names a dedicated one until it tolerates that", func() {
		addNode("new",
			tainted(v1beta1.TaintUninitialized, v1beta1.TaintBashibleUninitialized, v1beta1.TaintCSINotBootstrapped))
		dedicated := addNode("dedicated", tainted("dedicated.deckhouse.io"))
		m := withPlugin(module("acme", "a:1"))
		m.Spec.Tolerations = []corev1.Toleration{{
			Key:               "other",
			Operator:          corev1.TolerationOpExists,
			Effect:            corev1.TaintEffectNoExecute,
			TolerationSeconds: new(int64(60)),
		}}
		ref := k.Create(m)
		excluded := NotReady(v1beta1.ReasonUntoleratedTaint, "dedicated.deckhouse.io:NoSchedule", dedicated)
		const message = "taints keep the Module off 1"
		ready := Condition(v1beta1.ConditionReady, metav1.ConditionTrue, v1beta1.ReasonLoaded, message)
		k.Status(ref, Counts(1, 1, 1), excluded, ready)

		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.Tolerations = []corev1.Toleration{{Key: "dedicated.deckhouse.io", Operator: corev1.TolerationOpExists}}
		})
		k.Status(ref, Counts(2, 2, 2), HaveField("NotReady", BeEmpty()))
	})

	It("removes its startup taint once, and leaves it when node-manager puts it back", func() {
		node := addNode("a", tainted("acme/starting"))
		taints := func() []corev1.Taint { return k.Node(node).Spec.Taints }
		m := module("acme", "a:1")
		m.Spec.StartupTaint = &v1beta1.StartupTaint{Key: "acme/starting"}
		ref := loaded(m)
		Eventually(taints).Should(BeEmpty())

		k.Run("taint node " + node + " acme/starting:NoSchedule")
		k.Status(ref, Counts(1, 1, 1), NotReady(v1beta1.ReasonStartupTaintRestored, "acme/starting:NoSchedule", node))
		catchUp(node)
		Expect(taints()).To(HaveLen(1))

		k.Delete(ref)
		k.WaitGone(ref)
		Eventually(marks).WithArguments(node).Should(BeEmpty())
	})
})
