package worker_test

import (
	"context"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// pull asks for the logins of a version, as a pull does.
func (n *node) pull(version string) <-chan credentials.Set {
	result := make(chan credentials.Set, 1)
	go func() {
		result <- n.worker.AddLogins(context.Background(), "a", credentials.Set{LoginsVersion: version})
	}()
	synctest.Wait()
	return result
}

// deliver does what the hooks do. The password is the version.
func (n *node) deliver(version string) {
	GinkgoHelper()
	sealed, err := credentials.Seal(n.status().PublicKey,
		credentials.Delivery{"a": {Version: version, Logins: []credentials.Login{{Password: version}}}})
	Expect(err).NotTo(HaveOccurred())
	n.config.Annotations = map[string]string{v1beta1.LoginsAnnotation: "id " + sealed}
	n.worker.Observe(n.stored())
	synctest.Wait()
}

func hasPassword(password string) OmegaMatcher {
	return HaveField("Logins", ConsistOf(HaveField("Password", password)))
}

var _ = Describe("A pull", func() {
	It("needs no key if the Module has no logins", onNode(func(n *node) {
		n.ask()
		Expect(n.pull("")).To(Receive(BeZero()))
		Expect(n.status().PublicKey).To(BeEmpty())
	}))

	It("waits for its first logins, and has them at once after a reboot", onNode(func(n *node) {
		n.ask()
		first := n.pull("1")
		Expect(first).NotTo(Receive())
		n.deliver("1")
		Expect(first).To(Receive(hasPassword("1")))
		n.reboot()
		Expect(n.pull("1")).To(Receive(And(hasPassword("1"), HaveField("Problems", BeEmpty()))))
	}))

	It("waits for a changed password", onNode(func(n *node) {
		n.ask()
		n.pull("1")
		n.deliver("1")
		second := n.pull("2")
		n.deliver("2")
		Expect(second).To(Receive(hasPassword("2")))
	}))

	It("goes on, and says why, if the logins or their latest version do not come", onNode(func(n *node) {
		n.ask()
		first := n.pull("1")
		pass(2 * time.Minute)
		Expect(first).To(Receive(HaveField("Problems", ConsistOf(ContainSubstring("check that the operator runs")))))
		n.deliver("1")
		second := n.pull("2")
		pass(20 * time.Second)
		Expect(second).To(Receive(And(hasPassword("1"), HaveField("Problems", ConsistOf(ContainSubstring("latest"))))))
	}))

	DescribeTable("gets a new key",
		func(change func(*node)) {
			onNode(func(n *node) {
				n.ask()
				n.pull("1")
				n.deliver("1")
				before := n.status().PublicKey
				change(n)
				n.start()
				result := n.pull("1")
				Expect(n.status().PublicKey).NotTo(BeElementOf("", before))
				n.deliver("1")
				Expect(result).To(Receive(hasPassword("1")))
			})()
		},
		Entry("if the file is damaged", func(n *node) { Expect(n.disk.Key.Write([]byte("{"))).To(Succeed()) }),
		Entry("on a clone of the node's disk", func(n *node) { n.config.Name = "clone" }),
	)
})
