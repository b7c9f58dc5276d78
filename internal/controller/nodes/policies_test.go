package nodes_test

import (
	"context"
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// The simulated cluster has at most one policy.

func (c *connection) Policies(context.Context) ([]*v1alpha1.KernelModulePolicy, error) {
	return call(c, func() ([]*v1alpha1.KernelModulePolicy, error) { return c.policies, nil })
}

func (c *connection) NodesWithWorker(context.Context, int) (map[string]bool, error) {
	return nil, nil
}

func (c *connection) PatchPolicy(_ context.Context, _ string, patch kube.Patch) error {
	return c.write(func() error {
		if len(c.policies) == 0 {
			return errNotFound
		}
		operations, err := jsonpatch.DecodePatch(patch.JSON())
		if err != nil {
			return err
		}
		data, err := operations.Apply([]byte(fixture.JSON(c.policies[0])))
		patched := &v1alpha1.KernelModulePolicy{}
		isApplied := err == nil && json.Unmarshal(data, patched) == nil
		if !isApplied || patched.ResourceVersion != c.policies[0].ResourceVersion {
			return errConflict
		}
		c.putPolicy(patched)
		return nil
	})
}

func (w *world) putPolicy(p *v1alpha1.KernelModulePolicy) {
	p.ResourceVersion, w.policies = w.nextVersion(), []*v1alpha1.KernelModulePolicy{p}
	w.changed()
}

func (w *world) applyPolicy(spec string) {
	w.locked(func() {
		w.tell("the user applies the policy %s", spec)
		w.putPolicy(fixture.FromYAML[v1alpha1.KernelModulePolicy]("{metadata: {name: p}, spec: " + spec + "}"))
	})
}

func (w *world) deletePolicy() {
	w.locked(func() {
		w.tell("the user deletes the policy")
		w.policies = nil
		w.changed()
	})
}

// denyBase denies the base, perhaps in the middle of a rollout. Every node must end up without it.
func (w *world) denyBase(d *dice) {
	w.setImage(base.Name, "good:final-")
	time.Sleep(d.upTo(10 * time.Second))
	w.applyPolicy("{deny: [base]}")
	time.Sleep(d.upTo(time.Minute))
	w.faulty.Store(false)
	w.waitUntil(func() string {
		status, rollout := &w.policies[0].Status, w.modules[base.Name].Status.Rollout
		if int(status.CompliantNodes) < len(w.machines) || len(rollout.Places) > 0 {
			return "the base is not gone: " + fixture.JSON(status) + fixture.JSON(rollout)
		}
		return ""
	})
}

func (w *world) policyStatus() (status v1alpha1.KernelModulePolicyStatus) {
	w.locked(func() { status = w.policies[0].Status })
	return status
}

func isEnforcedOn(nodes int) OmegaMatcher {
	return And(
		HaveField("CompliantNodes", BeEquivalentTo(nodes)),
		HaveField("Conditions", ConsistOf(HaveField("Reason", v1beta1.ReasonCompliant))),
	)
}

var _ = Describe("A policy that denies what a Module needs", func() {
	both := modules(manifest(base, 2, hasPlugin), manifest(dependant, 2, ""))

	It("unloads the Module and its dependant within the budget, and they return when it is deleted",
		inCluster(8, both, func(w *world, _ []*machine) {
			w.applyPolicy("{deny: [base]}")
			pass(10 * time.Minute)
			Expect(w.unloaded(base)).To(Equal(8))
			Expect(w.status(base)).To(hasGroup(v1beta1.ReasonDenied, 8, "KernelModulePolicy p denies"))
			Expect(w.status(dependant)).To(hasGroup(v1beta1.ReasonDenied, 8, "the kernel module base"))
			Expect(w.policyStatus()).To(isEnforcedOn(8))
			w.expectNoWrites()

			w.deletePolicy()
			pass(10 * time.Minute)
			Expect(w.status(base)).To(isComplete)
			Expect(w.ready(dependant)).To(Equal(8))
		}))

	It("waits while the Module is paused, and no node gets it back after a reboot",
		inCluster(3, both, func(w *world, nodes []*machine) {
			w.editRollout(base.Name, "pauses", func(r *v1beta1.Rollout) { r.Paused = true })
			w.applyPolicy("{deny: [base]}")
			pass(10 * time.Minute)
			Expect(w.unloaded(base)).To(BeZero())
			Expect(w.status(base)).To(hasGroup(v1beta1.ReasonDenied, 3, "paused"))
			Expect(w.policyStatus().NotCompliant).To(ConsistOf(HaveField("Reason", v1beta1.ReasonUsedByModule)))
			nodes[0].boot("6.1")
			pass(time.Minute)
			Expect(nodes[0].kernel.History()).To(BeEmpty())
		}))

	It("does the same for a dependency, which it then unloads too", inCluster(6, both,
		func(w *world, nodes []*machine) {
			w.change(base, func(s *v1beta1.ModuleSpec) {
				s.ModuleLoader.Container.Modprobe.ModulesLoadingOrder = []string{"a_needs_weak", "base"}
			})
			pass(10 * time.Minute)
			Expect(w.status(base).Dependencies).To(ConsistOf("weak"))
			w.applyPolicy("{deny: [weak]}")
			pass(10 * time.Minute)
			Expect(w.status(base)).To(hasGroup(v1beta1.ReasonDenied, 6, "the kernel module weak"))
			Expect(w.policyStatus()).To(isEnforcedOn(6))
			Expect(w.status(dependant)).To(hasGroup(v1beta1.ReasonDenied, 6, "the kernel module weak"))
			Expect(nodes[0].kernel.Residents()).To(BeEmpty())
			w.expectNoWrites()

			w.deletePolicy()
			pass(10 * time.Minute)
			Expect(w.status(base)).To(isComplete)
			Expect(w.ready(dependant)).To(Equal(6))
		}))

	It("leaves the working module if only an edit names a denied one", inCluster(3, both, func(w *world, _ []*machine) {
		w.applyPolicy("{deny: [weak]}")
		pass(time.Minute)
		for _, name := range []string{"weak", "a_needs_weak"} {
			w.change(base, func(s *v1beta1.ModuleSpec) { s.ModuleLoader.Container.Modprobe.ModuleName = name })
			pass(10 * time.Minute)
			Expect(w.status(base)).To(hasGroup(v1beta1.ReasonDenied, 3, "weak"))
			Expect(w.ready(dependant)).To(Equal(3))
			Expect(w.unloaded(base)).To(BeZero())
		}
	}))

	It("says that a Module which is never unloaded stays until a reboot",
		inCluster(1, modules(manifest(base, 1, "moduleLoader: {container: {unloadPolicy: Never}}")),
			func(w *world, _ []*machine) {
				w.applyPolicy("{deny: [base]}")
				pass(10 * time.Minute)
				Expect(w.status(base)).To(hasGroup(v1beta1.ReasonDenied, 1, "Never"))
				Expect(w.policyStatus().NotCompliant).To(ConsistOf(HaveField("Reason", v1beta1.ReasonRebootRequired)))
			}))

	It("changes nothing in the mode Audit", inCluster(3, both, func(w *world, _ []*machine) {
		w.applyPolicy("{mode: Audit, deny: [base]}")
		pass(10 * time.Minute)
		Expect(w.status(base)).To(isComplete)
		Expect(w.policyStatus()).To(And(
			HaveField("NotCompliant", ConsistOf(HaveField("Message", "base is loaded for Module drv/base"))),
			HaveField("Conditions", ConsistOf(HaveField("Reason", v1beta1.ReasonAudit))),
		))
	}))
})
