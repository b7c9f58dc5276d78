package nodes_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = Describe("While the hooks are inactive, a node", func() {
	var m *nodeplan.Module
	var w *world
	BeforeEach(func() {
		m = module("a", "a:1", fixture.Selector{})
		w = newWorld(m).settle()
		w.node.Labels[v1beta1.ModuleRef{Namespace: "drv", Name: "from-kmm"}.ReadyLabel()] = ""
	})

	It("is left alone in the same boot", func() {
		Expect(nodeplan.Expire(w.node, w.config).ChangesNode()).To(BeFalse())
	})

	It("loses the label that the hooks gave at a reboot, and keeps it if someone else gives it back", func() {
		w.node.BootID = "second"
		np := nodeplan.Expire(w.node, w.config)
		Expect(np.LabelChanges()).To(ConsistOf(And(HaveField("Key", m.Ref().ReadyLabel()), HaveField("To", BeNil()))))
		w.node.Annotations = np.Annotations
		Expect(nodeplan.Expire(w.node, w.config).ChangesNode()).To(BeFalse())
	})

	It("loses the label of a plugin of ours when no pod of that Module is ready", func() {
		ref := v1beta1.ModuleRef{Namespace: "drv", Name: "plugin-only"}
		w.node.Labels[ref.PluginReadyLabel(v1beta1.RoleDRA)] = ""
		ours := nodeplan.Pod{Module: ref, Role: v1beta1.RoleDRA, Template: "t"}
		fromKMM := nodeplan.Pod{Module: ref, Role: v1beta1.RoleDRA}
		changesWith := func(pods ...nodeplan.Pod) []nodeplan.Change {
			w.node.Pods = pods
			return nodeplan.Expire(w.node, w.config).LabelChanges()
		}
		Expect(changesWith(ours)).To(ConsistOf(HaveField("Key", ref.PluginReadyLabel(v1beta1.RoleDRA))))
		Expect(changesWith(fromKMM)).To(BeEmpty())
		fromKMM.Ready = true
		Expect(changesWith(ours, fromKMM)).To(BeEmpty())
	})

	It("keeps the label of a module that has been loaded again", func() {
		w.node.BootID = "second"
		w.reportSuccess()
		Expect(nodeplan.Expire(w.node, w.config).ChangesNode()).To(BeFalse())
		w.node.BootID = "third"
		Expect(nodeplan.Expire(w.node, w.config).LabelChanges()).To(HaveLen(1))
	})
})
