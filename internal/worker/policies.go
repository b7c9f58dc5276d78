package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/policy"
)

// This file runs the node's KernelModulePolicies beside its Modules, and keeps the Modules from loading what a policy
// denies. The caller of each function holds the lock, unless its comment says otherwise.

type policyProgress struct {
	enforcer  *policy.Enforcer
	isRunning bool
	// modules names the kernel modules that the current run may insert or remove.
	modules []string
	// done is what the last run has worked on, and reports are its results. hasRun is false until the first has ended.
	done    []v1beta1.NodePolicy
	reports []v1beta1.PolicyReport
	hasRun  bool
	// isSettled is true if the last run had no policy, and has left nothing of one.
	isSettled bool
	nextRun   time.Time
}

// setPolicies records the policies of a new spec, and makes every Module stage again what they affect.
func (j *journal) setPolicies(policies []v1beta1.NodePolicy) {
	if equality.Semantic.DeepEqual(j.Policies, policies) {
		return
	}
	j.Policies = policies
	rules := policy.RulesOf(policies)
	isDenied := func(_ string, s *staged) bool { return rules.Check(partNames(s.parts)...) != nil }
	for _, r := range j.Records {
		for _, p := range []*progress{&r.progress, &r.ahead} {
			maps.DeleteFunc(p.staged, isDenied)
			maps.DeleteFunc(p.failures, func(_ string, f *failure) bool { return f.reason == v1beta1.ReasonDenied })
		}
	}
}

// checkNotDenied returns an error if a config that has just been staged needs a denied kernel module.
func (j *journal) checkNotDenied(s *staged) error {
	if len(j.Policies) == 0 {
		return nil
	}
	return policy.RulesOf(j.Policies).Check(partNames(s.parts)...)
}

// mayRestore reports whether one of the host's modules can be loaded without a denied one. It takes the lock itself.
func (w *Worker) mayRestore(ctx context.Context, name string) bool {
	w.mu.Lock()
	policies := w.journal.Policies
	w.mu.Unlock()
	if len(policies) == 0 {
		return true
	}
	names := []string{name}
	if prepared, err := w.Kernel.Prepare(ctx, "", &v1beta1.ModprobeSpec{ModuleName: name}); err == nil {
		names = append(names, partNames(prepared.Parts)...)
		prepared.Close()
	}
	return policy.RulesOf(policies).Check(names...) == nil
}

// schedulePolicies starts a run of the policies, if one is due.
func (w *Worker) schedulePolicies(ctx context.Context, now time.Time) {
	p, policies := &w.policies, w.journal.Policies
	// Without an NMC, an empty list may only mean that the journal was lost.
	if p.isRunning || len(policies) == 0 && w.config == nil {
		return
	}
	if p.hasRun && (p.isSettled || now.Before(p.nextRun)) && equality.Semantic.DeepEqual(p.done, policies) {
		return
	}
	input := w.journal.policyInput()
	input.OnlyInspect = w.Unmanaged
	p.isRunning, p.modules = true, policy.RulesOf(policies).Names()
	p.nextRun = w.nextDriftCheck
	w.tasks.Go(func() {
		reports, isDone := p.enforcer.Run(ctx, input)
		w.finish(func() {
			p.isRunning, p.modules = false, nil
			if ctx.Err() == nil {
				p.done, p.reports, p.hasRun, p.isSettled = policies, reports, true, isDone && len(policies) == 0
			}
		})
	})
}

func (j *journal) policyInput() *policy.Input {
	input := &policy.Input{
		Policies: j.Policies, Pinned: map[string]bool{},
		NeededBy: map[string]v1beta1.ModuleRef{}, ReplacedBy: map[string]v1beta1.ModuleRef{},
	}
	for _, r := range slices.Backward(j.Records) {
		for _, name := range r.neededModules() {
			if !input.Pinned[name] {
				input.NeededBy[name], input.Pinned[name] = r.Ref, r.isPinned() || j.pinnedDependant(r) != nil
			}
		}
		for _, name := range r.replacedModules() {
			input.ReplacedBy[modprobe.Canonical(name)] = r.Ref
		}
	}
	return input
}

// neededModules returns the kernel modules of the load that is in the kernel, or about to be.
func (r *record) neededModules() (names []string) {
	if r.running != nil && r.running.staged != nil {
		names = partNames(r.running.staged.parts)
	}
	if r.Current != nil {
		for i := range r.Current.Parts {
			names = append(names, r.Current.Parts[i].Name)
		}
	}
	return names
}

// replacedModules returns the kernel modules that a Module loads in its own way, or removes.
func (r *record) replacedModules() []string {
	names := slices.Clone(r.Reserved)
	if r.running != nil {
		names = append(names, r.running.modules...)
	}
	if r.Entry != nil {
		names = slices.Concat(names, modprobe.Named(&r.Entry.Config.Modprobe), r.Entry.Config.InTreeModules())
	}
	return names
}

// savePolicyState is called by the Enforcer, without the lock.
func (w *Worker) savePolicyState(state policy.State) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if equality.Semantic.DeepEqual(w.journal.PolicyState, state) {
		return nil
	}
	before := w.journal.PolicyState
	w.journal.PolicyState = state
	err := w.save()
	if err != nil {
		w.journal.PolicyState = before
	}
	return err
}

// policyReports returns that part of the status. A worker that has restarted leaves it as it is until its first run.
func (w *Worker) policyReports() []v1beta1.PolicyReport {
	if !w.policies.hasRun && w.config.Status.BootID == w.journal.Boot.ID {
		return w.config.Status.Policies
	}
	return w.policies.reports
}
