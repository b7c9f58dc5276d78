package worker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// This file works out how a load fits in with the modules that are already in the kernel. It changes nothing.

// loadPlan says what has to happen for a load.
type loadPlan struct {
	// parts are the load's kernel modules, each with whether the worker will own it.
	parts []part
	// toRemove lists the host's modules that have to be removed first, in that order.
	toRemove []displaced
}

// planLoad plans a load that is about to start. It returns an error if something in the kernel prevents the load.
// The caller holds the lock.
func (w *Worker) planLoad(r *record, config *v1beta1.ModuleConfig, parts []kernel.Part) (*loadPlan, error) {
	p := &loadPlanner{journal: &w.journal, kernel: w.Kernel, record: r, config: config, parts: parts}
	return p.plan()
}

// checkReplacement returns the error that planLoad would return once the current load has been unloaded. The worker
// calls it first, so that it does not unload a working module in vain. The caller holds the lock.
func (w *Worker) checkReplacement(r *record, config *v1beta1.ModuleConfig, parts []kernel.Part) error {
	if r.Phase != phaseLoaded {
		return nil // No working module is at risk, and the load itself will report any problem.
	}
	p := &loadPlanner{journal: &w.journal, kernel: w.Kernel, record: r, config: config, parts: parts, lookAhead: true}
	_, err := p.plan()
	return err
}

// loadPlanner holds the inputs for planning one load of one Module.
type loadPlanner struct {
	journal *journal
	kernel  Kernel
	record  *record
	config  *v1beta1.ModuleConfig
	parts   []kernel.Part
	// If lookAhead is true, the planner assumes that the Module's current load has been unloaded, and also that of
	// any other Module that is being replaced.
	lookAhead bool

	residents map[string]kernel.Resident
}

func (p *loadPlanner) plan() (*loadPlan, error) {
	var err error
	p.residents, err = p.kernel.Residents()
	if err != nil {
		return nil, statusmsg.Errorf(v1beta1.ReasonHostError, "%w", err)
	}
	inTree, err := p.inTreeModulesToRemove()
	if err != nil {
		return nil, err
	}
	obstacles := slices.Concat(inTree, p.substitutedModules())
	plan := &loadPlan{toRemove: removalOrder(obstacles, p.residents, p.isStillNeeded)}
	for _, newPart := range p.parts {
		isRemoved := slices.ContainsFunc(plan.toRemove, func(d displaced) bool { return d.Name == newPart.Name })
		owned, err := p.ownership(&newPart, p.isResident(newPart.Name) && !isRemoved)
		if err != nil {
			return nil, err
		}
		plan.parts = append(plan.parts, part{Part: newPart, Owned: owned})
	}
	if err := p.checkObstacles(obstacles); err != nil {
		return nil, err
	}
	return plan, nil
}

func (p *loadPlanner) isResident(name string) bool {
	_, ok := p.residents[name]
	return ok
}

// inTreeModulesToRemove returns the modules that the config lists for removal, and that the host has loaded.
func (p *loadPlanner) inTreeModulesToRemove() ([]string, error) {
	var names []string
	for _, listed := range p.config.InTreeModules() {
		name := modprobe.Canonical(listed)
		if !p.isResident(name) || isOurs(p.record.Current.part(name), p.kernel) {
			continue
		}
		other, othersPart := p.journal.otherUser(p.record, name)
		isLoadedAgain := slices.ContainsFunc(p.parts, func(newPart kernel.Part) bool { return newPart.Name == name })
		switch {
		case other == nil || othersPart.IsHostDependency():
			names = append(names, name)
		case !isLoadedAgain:
			return nil, statusmsg.Errorf(v1beta1.ReasonModuleConflict,
				"%s is listed in inTreeModulesToRemove, but Module %s has loaded it", name, other.Ref)
		}
	}
	return names, nil
}

// substitutedModules returns the modules that someone has loaded instead of the worker's own. The worker removes them
// even if the config does not list them, because this Module was already driving the device.
func (p *loadPlanner) substitutedModules() []string {
	var names []string
	for _, newPart := range p.parts {
		current := p.record.Current.part(newPart.Name)
		if p.isResident(newPart.Name) && current != nil && current.Owned && !isOurs(current, p.kernel) {
			names = append(names, current.Name)
		}
	}
	return names
}

// isStillNeeded reports whether a dependency of a removed module has to stay, for another Module or for this load.
func (p *loadPlanner) isStillNeeded(name string) bool {
	other, _ := p.journal.otherUser(p.record, name)
	return other != nil || slices.ContainsFunc(p.parts, func(newPart kernel.Part) bool {
		return newPart.Name == name && newPart.IsHostDependency()
	})
}

// ownership reports whether the worker will own a part, which lets it remove the part later. isLoaded says whether a
// module of that name will already be in the kernel. If the load cannot use that module, ownership returns an error.
func (p *loadPlanner) ownership(newPart *kernel.Part, isLoaded bool) (owned bool, err error) {
	other, othersPart := p.journal.otherUser(p.record, newPart.Name)
	if other != nil && (isLoaded || !othersPart.IsHostDependency()) {
		return othersPart.Owned, p.checkShared(newPart, other, &othersPart.Part)
	}
	if current := p.record.Current.part(newPart.Name); !isLoaded || current != nil && current.Owned {
		return true, nil
	}
	// A binary that is identical to the image's did not come with the host, so the worker takes it over.
	return !newPart.FromHost, p.checkForeign(newPart)
}

// checkShared returns an error if another Module has loaded a part in a way that this load cannot share.
func (p *loadPlanner) checkShared(newPart *kernel.Part, other *record, othersPart *kernel.Part) error {
	difference := partDifference(newPart, othersPart)
	if difference == "" || p.lookAhead && other.willBeUnloaded() {
		return nil
	}
	return statusmsg.Errorf(v1beta1.ReasonModuleConflict,
		"Module %s has loaded %s %s", other.Ref, newPart.Name, difference)
}

// checkForeign returns an error if the host has loaded a module of a part's name that this load cannot use.
func (p *loadPlanner) checkForeign(newPart *kernel.Part) error {
	const advice = "list it in inTreeModulesToRemove to have it replaced"
	if !newPart.FromHost && !newPart.Identity.Matches(p.kernel.Identity(newPart.Name)) {
		return statusmsg.Errorf(v1beta1.ReasonForeignModule,
			"the kernel already holds another module named %s; %s", newPart.Name, advice)
	}
	if actual := p.kernel.ConflictingParameters(newPart); len(actual) > 0 {
		return statusmsg.Errorf(v1beta1.ReasonForeignModule,
			"%s is already loaded with %s; %s", newPart.Name, strings.Join(actual, " "), advice)
	}
	return nil
}

// checkObstacles returns an error if one of the host's modules that have to be removed is in use.
func (p *loadPlanner) checkObstacles(names []string) error {
	residents := p.residents
	if p.lookAhead {
		residents = residentsAfterUnload(residents, p.record.Current)
	}
	err := checkRemovable(names, residents)
	switch {
	case err == nil:
		return nil
	case p.config.BlacklistInTreeModules:
		return statusmsg.Errorf(v1beta1.ReasonRebootRequired,
			"the host's %w; reboot the node: the module is blacklisted, and will load only if the initramfs loads it",
			err)
	}
	return statusmsg.Errorf(v1beta1.ReasonInTreeModuleInUse,
		"the host's %w; stop what uses it, or set blacklistInTreeModules and reboot the node", err)
}

// willBeUnloaded reports whether the current load is going to be removed or replaced. A replacement that has failed
// counts only if the failure is a conflict, because that ends when both Modules are replaced.
func (r *record) willBeUnloaded() bool {
	if r.isPinned() {
		return false
	}
	if r.Entry == nil {
		return true
	}
	replacement := cmp.Or(r.Entry.Next, &r.Entry.Config)
	failure := r.failureOf(replacement)
	return !r.Current.matches(replacement) && (failure == nil || failure.reason == v1beta1.ReasonModuleConflict)
}

// partDifference describes why a loaded part cannot serve as the desired one. If it can, the result is "".
func partDifference(desired, loaded *kernel.Part) string {
	sameBinary := desired.FromHost == loaded.FromHost && (desired.FromHost || desired.Identity.Matches(loaded.Identity))
	// Having no parameters is a requirement only if both Modules name the kernel module in their specs.
	acceptsAnyParameters := len(desired.Parameters) == 0 && (!desired.Named || !loaded.Named)
	switch {
	case desired.IsHostDependency():
		return ""
	case !sameBinary:
		return "from another binary"
	case acceptsAnyParameters, slices.Equal(sorted(desired.Parameters), sorted(loaded.Parameters)):
		return ""
	case len(loaded.Parameters) == 0:
		return "without parameters"
	}
	return "with other parameters: " + strings.Join(loaded.Parameters, " ")
}

func sorted(items []string) []string {
	return slices.Sorted(slices.Values(items))
}

// otherUser returns a Module other than r whose current load includes a kernel module, and that part of its load.
// It prefers a Module for which the kernel module is more than a dependency from the host. It may return nil.
func (j *journal) otherUser(r *record, name string) (user *record, usersPart *part) {
	for _, other := range j.Records {
		p := other.Current.part(name)
		if other != r && p != nil && (usersPart == nil || usersPart.IsHostDependency()) {
			user, usersPart = other, p
		}
	}
	return user, usersPart
}

// isOurs reports whether the module of a part's name in the kernel is the one that the worker has loaded.
func isOurs(p *part, k Kernel) bool {
	return p != nil && p.Owned && (p.FromHost || p.Identity.Matches(k.Identity(p.Name)))
}
