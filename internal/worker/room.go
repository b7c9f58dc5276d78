package worker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// This file works out how a load fits among what is in the kernel. It changes nothing.

// inspector is the part of a Kernel that only looks.
type inspector interface {
	Residents() (map[string]kernel.Resident, error)
	Identity(name string) kernel.Identity
	Contradicted(part *kernel.Part) []string
}

// room is what a load needs done first, and whose each of its parts will be.
type room struct {
	parts []part
	// evict lists the host's modules to remove, in that order.
	evict []displaced
}

// checkRoom finds, before the current load is taken out, what would stop its replacement.
func (j *journal) checkRoom(r *record, config *v1beta1.ModuleConfig, parts []kernel.Part, k inspector) error {
	if r.Phase != loaded {
		return nil // nothing is at stake, and the load itself will tell
	}
	_, err := j.makeRoom(r, config, parts, k, true)
	return err
}

// makeRoom looks ahead if early is set: r's current load is then taken as gone,
// and so is that of any Module that is being replaced as well.
func (j *journal) makeRoom(r *record, config *v1beta1.ModuleConfig, parts []kernel.Part, k inspector, early bool) (room, error) {
	residents, err := k.Residents()
	if err != nil {
		return room{}, statusmsg.Errorf(v1beta1.ReasonHostError, "%w", err)
	}
	var unwanted []string
	for _, name := range config.InTreeModules() {
		name = modprobe.Canonical(name)
		_, resident := residents[name]
		sharer, _ := j.sharer(r, name)
		switch {
		case !resident, isOurs(r.Current.part(name), k):
		case sharer == nil || sharer.Current.part(name).Incidental():
			unwanted = append(unwanted, name)
		case !slices.ContainsFunc(parts, func(p kernel.Part) bool { return p.Name == name }):
			return room{}, statusmsg.Errorf(v1beta1.ReasonModuleConflict, "%s is to be removed, and Module %s has loaded it", name, sharer.Ref)
		}
	}
	// Someone has put another module in the place of ours, so the device was ours already.
	for i := range parts {
		_, resident := residents[parts[i].Name]
		if own := r.Current.part(parts[i].Name); resident && own != nil && own.Owned && !isOurs(own, k) {
			unwanted = append(unwanted, own.Name)
		}
	}

	var result room
	keep := func(name string) bool {
		sharer, _ := j.sharer(r, name)
		return sharer != nil || slices.ContainsFunc(parts, func(p kernel.Part) bool { return p.Name == name && p.Incidental() })
	}
	result.evict = withUnused(unwanted, residents, keep)
	for _, p := range parts {
		_, resident := residents[p.Name]
		evicted := slices.ContainsFunc(result.evict, func(d displaced) bool { return d.Name == p.Name })
		owned, err := j.claim(r, &p, resident && !evicted, k, early)
		if err != nil {
			return room{}, err
		}
		result.parts = append(result.parts, part{Part: p, Owned: owned})
	}
	if early {
		residents = withoutLoad(residents, r.Current)
	}
	if err := inUse(unwanted, residents); err != nil {
		if config.BlacklistInTreeModules {
			return room{}, statusmsg.Errorf(v1beta1.ReasonRebootRequired,
				"the host's %w; it is blacklisted from the next boot on, unless the initramfs loads it", err)
		}
		return room{}, statusmsg.Errorf(v1beta1.ReasonInTreeModuleInUse,
			"the host's %w; blacklistInTreeModules would keep it out from the next boot on", err)
	}
	return result, nil
}

// claim decides whether a load can have one of its parts, and whether its unload may remove it.
func (j *journal) claim(r *record, p *kernel.Part, resident bool, k inspector, early bool) (owned bool, err error) {
	if sharer, theirs := j.sharer(r, p.Name); sharer != nil && (resident || !theirs.Incidental()) {
		leaving := early && sharer.isLeaving()
		if difference := differs(p, &theirs.Part); difference != "" && !leaving {
			return false, statusmsg.Errorf(v1beta1.ReasonModuleConflict, "Module %s has loaded %s %s", sharer.Ref, p.Name, difference)
		}
		return theirs.Owned, nil
	}
	if own := r.Current.part(p.Name); !resident || own != nil && own.Owned {
		return true, nil
	}
	const advice = "; list it in inTreeModulesToRemove to have it replaced"
	if !p.FromHost && !p.Identity.Matches(k.Identity(p.Name)) {
		return false, statusmsg.Errorf(v1beta1.ReasonForeignModule, "the kernel already holds another module named %s"+advice, p.Name)
	}
	if actual := k.Contradicted(p); len(actual) > 0 {
		return false, statusmsg.Errorf(v1beta1.ReasonForeignModule, "%s is already loaded with %s"+advice, p.Name, strings.Join(actual, " "))
	}
	// The image's own binary can only have come from a loader like this one.
	return !p.FromHost, nil
}

// isLeaving reports whether the current load is to go, and nothing but a conflict stands in its replacement's way.
func (r *record) isLeaving() bool {
	if r.isPinned() || r.Entry == nil {
		return !r.isPinned()
	}
	replacement := cmp.Or(r.Entry.Next, &r.Entry.Config)
	failed := r.failures[replacement.Fingerprint()]
	return !r.Current.is(replacement) && (failed == nil || failed.reason == v1beta1.ReasonModuleConflict)
}

// withoutLoad returns the residents as they will be once a load no longer holds them.
func withoutLoad(residents map[string]kernel.Resident, l *load) map[string]kernel.Resident {
	after := make(map[string]kernel.Resident, len(residents))
	for name, r := range residents {
		holders := slices.DeleteFunc(slices.Clone(r.Holders), func(holder string) bool { return l.part(holder) != nil })
		after[name] = kernel.Resident{Holders: holders, References: r.References - len(r.Holders) + len(holders), Permanent: r.Permanent}
	}
	return after
}

// differs says how a loaded part is not what is wanted, or returns "".
func differs(wanted, have *kernel.Part) string {
	switch {
	case wanted.Incidental():
		return ""
	case wanted.FromHost != have.FromHost, !wanted.FromHost && !wanted.Identity.Matches(have.Identity):
		return "from another binary"
	case len(wanted.Parameters) == 0 && (!wanted.Named || !have.Named):
		return ""
	case slices.Equal(slices.Sorted(slices.Values(wanted.Parameters)), slices.Sorted(slices.Values(have.Parameters))):
		return ""
	case len(have.Parameters) == 0:
		return "without parameters"
	}
	return "with other parameters: " + strings.Join(have.Parameters, " ")
}

// sharer returns another Module whose load has a kernel module, preferring one that cares which.
func (j *journal) sharer(r *record, name string) (sharer *record, theirs *part) {
	for _, other := range j.Records {
		if p := other.Current.part(name); other != r && p != nil && (theirs == nil || theirs.Incidental()) {
			sharer, theirs = other, p
		}
	}
	return sharer, theirs
}

// isOurs reports whether the module of that name in the kernel is the one that this worker put there.
func isOurs(p *part, k inspector) bool {
	return p != nil && p.Owned && (p.FromHost || p.Identity.Matches(k.Identity(p.Name)))
}

// withUnused returns modules, and those that only they use, with holders before what they hold.
func withUnused(names []string, residents map[string]kernel.Resident, keep func(string) bool) []displaced {
	var order []displaced
	causeOf := map[string]string{}
	for grown := len(names) > 0; grown; {
		grown = false
		for _, name := range slices.Sorted(maps.Keys(residents)) {
			r := residents[name]
			if causeOf[name] != "" || slices.ContainsFunc(r.Holders, func(holder string) bool { return causeOf[holder] == "" }) {
				continue
			}
			if slices.Contains(names, name) {
				causeOf[name] = name
			} else if len(r.Holders) > 0 && r.References == len(r.Holders) && !r.Permanent && !keep(name) {
				causeOf[name] = causeOf[r.Holders[0]]
			} else {
				continue
			}
			order, grown = append(order, displaced{Name: name, Cause: causeOf[name]}), true
		}
	}
	return order
}

// inUse says what keeps these modules from being removed together.
func inUse(names []string, residents map[string]kernel.Resident) error {
	for _, name := range names {
		r := residents[name]
		outside := slices.DeleteFunc(slices.Clone(r.Holders), func(holder string) bool { return slices.Contains(names, holder) })
		switch {
		case r.Permanent:
			return fmt.Errorf("module %s has no exit function, and cannot be unloaded", name)
		case len(outside) > 0:
			return fmt.Errorf("module %s is in use by %s", name, strings.Join(outside, ", "))
		case r.References > len(r.Holders):
			return fmt.Errorf("module %s is in use by an open device, a mount or the like", name)
		}
	}
	return nil
}
