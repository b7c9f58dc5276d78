package nodes_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = Describe("A node's logins", func() {
	var w *world
	var key string
	BeforeEach(func() {
		m := module("acme", "a:1", fixture.Selector{"gpu": ""})
		key = nodeplan.PullSecretKey(m.Ref())
		w = newWorld(m).settle()
		w.loginVersions, w.config.Status.PublicKey = map[string]string{key: "1", "of-another-module": "1"}, "key"
	})

	It("are those of the Modules that select it", func() {
		Expect(w.plan().Logins.Keys).To(ConsistOf(key))
	})

	It("do not include those of a Module that it only reports as loaded", func() {
		delete(w.node.Labels, "gpu")
		Expect(w.plan().Logins).To(BeZero())
		w.modules[0].Spec = nil
		Expect(w.plan().Logins).To(BeZero())
	})

	It("are not encrypted for a key from another boot, which may be another machine's", func() {
		w.node.BootID = "second"
		Expect(w.plan().ChangesLogins()).To(BeFalse())
	})
})
