package sandbox_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

var _ = It("checks every Module against a future kernel, and pushes only when asked", func() {
	registry := StartRegistry()
	registry.Push("built:"+sandbox.Kernel, "acme", sandbox.Kernel)
	node := addNode("a")
	setDockerfile("FROM base")
	setKey()
	built := toBuild("acme", registry.Host+"/built:$KERNEL_FULL_VERSION")
	built.Spec.ModuleLoader.Container.Sign = signing("/opt/lib/modules/$KERNEL_FULL_VERSION/*.ko")
	ref := loaded(built)
	for name, image := range map[string]string{
		"good":   registry.Push("good:1", "good", otherKernel),
		"old":    registry.Push("old:1", "old", "6.1.0"),
		"absent": registry.Host + "/absent:1",
	} {
		m := module(name, image)
		m.Spec.ModuleLoader.Container.RegistryTLS = &v1beta1.TLSOptions{Insecure: true}
		k.Create(m)
	}
	unmapped, empty := module("unmapped", "a:1"), module("empty", "")
	unmapped.Spec.ModuleLoader.Container.KernelMappings[0].Regexp, empty.Spec.ModuleLoader = `^6\.8`, nil
	k.Create(unmapped)
	k.Create(empty)

	apply := func(push bool) {
		k.Apply(fmt.Sprintf(`{apiVersion: kmm.sigs.x-k8s.io/v1beta2, kind: PreflightValidation, metadata: {name: next},
  spec: {kernelVersion: "%s", pushBuiltImage: %t}}`, otherKernel, push))
	}
	results := func() map[string]string {
		results := map[string]string{}
		for _, r := range fixture.FromYAML[v1beta2.PreflightValidation](k.Run("get pfv next -o yaml")).Status.Modules {
			results[r.Name] = r.VerificationStage + " " + r.VerificationStatus + " " + r.StatusReason
		}
		return results
	}
	apply(false)
	DeferCleanup(func() { k.Run("delete pfv next") })
	before := registry.Pushed()
	k.RunJobs(ns, 1)
	k.RunJobs(ns, 1)
	Eventually(results).Should(And(
		HaveKeyWithValue("acme", MatchRegexp("^Done Success .* was not pushed")),
		HaveKeyWithValue("good", HavePrefix("Done Success")),
		HaveKeyWithValue("empty", HavePrefix("Done Success")),
		HaveKeyWithValue("old", MatchRegexp("^Done Failure .* has no module old")),
		HaveKeyWithValue("absent", MatchRegexp("^Done Failure .* not there")),
		HaveKeyWithValue("unmapped", MatchRegexp("^Done Failure .* no kernel mapping")),
	))
	Expect(k.Run("get pfv next")).To(ContainSubstring("3 of 6 Modules have passed"))
	Expect(registry.Pushed()).To(Equal(before))
	Expect(k.Events("next")).To(Equal([]string{"BuildCreated", "BuildSucceeded", "SignCreated", "SignSucceeded"}))

	apply(true)
	k.RunJobs(ns, 1)
	k.RunJobs(ns, 1)
	Eventually(results).Should(HaveKeyWithValue("acme", MatchRegexp("^Done Success .* has the module")))
	setStatus(node, rebooted, onKernel(otherKernel))
	Eventually(history).WithArguments(node).Should(ContainElement(ContainSubstring("built:6.9.0_rt")))
	k.WaitReady(ref, 1)
	Expect(k.Jobs(ns)).To(HaveEach(HaveField("OwnerReferences", ConsistOf(HaveField("Name", "next")))))
})
