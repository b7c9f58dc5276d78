package kit

import (
	"context"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// PolicyManifest returns a KernelModulePolicy. spec is YAML on one line.
func PolicyManifest(name, spec string) string {
	return "{apiVersion: " + v1alpha1.GroupVersion.String() + ", kind: KernelModulePolicy, " +
		"metadata: {name: " + name + "}, spec: " + spec + "}"
}

// PolicyStatus waits until a policy's status is for its latest spec, and meets the matchers.
func (k Kit) PolicyStatus(name string, matchers ...types.GomegaMatcher) (status v1alpha1.KernelModulePolicyStatus) {
	ginkgo.GinkgoHelper()
	gomega.Eventually(func(g gomega.Gomega) {
		var policy v1alpha1.KernelModulePolicy
		g.Expect(k.Get(context.Background(), v1alpha1.Path+"/"+name, &policy)).To(gomega.Succeed())
		status = policy.Status
		g.Expect(status.ObservedGeneration).To(gomega.Equal(policy.Generation))
		g.Expect(status).To(gomega.And(matchers...))
	}).Should(gomega.Succeed())
	return status
}

// EnforcedOn matches the status of a policy with which this many nodes comply, and no node does not.
func EnforcedOn(nodes int) types.GomegaMatcher {
	return gomega.And(
		gomega.HaveField("CompliantNodes", gomega.BeEquivalentTo(nodes)),
		Condition(v1alpha1.ConditionEnforced, metav1.ConditionTrue, v1beta1.ReasonCompliant, ""),
	)
}

// NotCompliant matches the status of a policy that has a group of nodes with a reason and a part of a message.
func NotCompliant(reason, message string, nodes ...string) types.GomegaMatcher {
	return gomega.HaveField("NotCompliant", gomega.ContainElement(gomega.And(
		gomega.HaveField("Reason", reason),
		gomega.HaveField("Message", gomega.ContainSubstring(message)),
		gomega.HaveField("Nodes", nodes),
	)))
}
