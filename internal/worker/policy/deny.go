package policy

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// maxNamedUsers limits how many users of a module a message names.
const maxNamedUsers = 3

// unloadDenied unloads the denied modules that are unused. Unloading one may free another.
func (r *run) unloadDenied() {
	denied := r.rules.denied()
	maps.DeleteFunc(r.wasOut, func(name string, _ bool) bool { return r.rules.deniedBy[name] == "" })
	for _, name := range denied {
		if r.wasOut[name] && r.isResident(name) {
			r.loadedAgain[name] = time.Now()
		}
	}
	for range denied {
		if !slices.ContainsFunc(denied, r.unload) {
			break
		}
	}
	for _, name := range denied {
		r.wasOut[name] = r.wasOut[name] || !r.isResident(name) && r.denyErr == nil
	}
}

// unload reports whether it has unloaded a module.
func (r *run) unload(name string) bool {
	resident, isResident := r.residents[name]
	_, isNeeded := r.NeededBy[name]
	if !isResident || isNeeded || resident.References > 0 || resident.Permanent || resident.Unloading {
		return false
	}
	return !r.isUnfinished(name) && r.try("unload "+name, func() error {
		if !r.wasOut[name] && !slices.Contains(r.state.Unloaded, name) {
			r.state.Unloaded = append(r.state.Unloaded, name)
			_ = r.saveState() // A full disk must not keep a dangerous module loaded.
		}
		return r.inKernel(name, func() error { return r.kernel.Remove(name) })
	})
}

// restoreAllowed makes one attempt to load each module that the worker has unloaded, and that is no longer denied.
func (r *run) restoreAllowed(ctx context.Context) {
	if r.denyErr != nil {
		return
	}
	for _, name := range slices.Backward(slices.Clone(r.state.Unloaded)) {
		if r.rules.deniedBy[name] != "" || ctx.Err() != nil {
			continue
		}
		// If a policy loads the module, that load has the parameters.
		if _, isReplaced := r.ReplacedBy[name]; !isReplaced && !r.isResident(name) && r.rules.find(name) == nil {
			r.try("restore "+name, func() error { return r.insert(ctx, &load{name: name}) })
		}
		if ctx.Err() == nil {
			r.state.Unloaded = without(r.state.Unloaded, name)
		}
	}
}

// inspectDenied returns why the node does not comply with the denial of a module, or nil.
func (r *run) inspectDenied(name string, isEnforced bool) error {
	if r.origin[name] == kernel.BuiltIn {
		return statusmsg.Errorf(v1beta1.ReasonBuiltIn, "%s is built into the kernel, so it cannot be kept out", name)
	}
	var obstacle error
	if r.isResident(name) {
		obstacle = r.whyStillLoaded(name)
	}
	switch isLoadedAgain := isEnforced && r.wasOut[name] && time.Since(r.loadedAgain[name]) < loadedAgainTime; {
	case isLoadedAgain && obstacle != nil:
		return statusmsg.Errorf(v1beta1.ReasonLoadedAgain, "someone has loaded %s again; %w", name, obstacle)
	case isLoadedAgain:
		return statusmsg.Errorf(v1beta1.ReasonLoadedAgain,
			"someone has loaded %s again, and the worker has unloaded it", name)
	}
	return obstacle
}

func (r *run) whyStillLoaded(name string) error {
	resident := r.residents[name]
	switch module, isNeeded := r.NeededBy[name]; {
	case r.Pinned[name]:
		return statusmsg.Errorf(v1beta1.ReasonRebootRequired,
			"%s was loaded for Module %s, and an unloadPolicy of Never keeps it until a reboot", name, module)
	case isNeeded:
		return statusmsg.Errorf(v1beta1.ReasonUsedByModule, "%s is loaded for Module %s", name, module)
	case resident.Permanent:
		return statusmsg.Errorf(v1beta1.ReasonRebootRequired,
			"%s has no exit function, so it stays until a reboot", name)
	case resident.Unloading:
		return statusmsg.Errorf(v1beta1.ReasonUnloadFailed, "the kernel has not finished unloading %s", name)
	case resident.References > 0:
		return statusmsg.Errorf(v1beta1.ReasonInUse, "%s is in use by %s", name, r.describeUsers(name))
	case r.failure("unload "+name) != nil:
		return statusmsg.Errorf(v1beta1.ReasonUnloadFailed, "%w", r.failure("unload "+name))
	}
	return statusmsg.Errorf(v1beta1.ReasonLoaded, "%s is loaded and unused, so it would be unloaded", name)
}

func (r *run) describeUsers(name string) string {
	if description, isFresh := r.users.get(name); isFresh {
		return description
	}
	resident := r.residents[name]
	users := slices.Sorted(slices.Values(resident.Holders))
	if resident.References > len(resident.Holders) {
		found := r.kernel.Users(&kernel.Part{Name: name})
		for _, user := range found[:min(len(found), maxNamedUsers)] {
			users = append(users, user.Description)
		}
		if len(found) == 0 {
			users = append(users, "an open socket, a device or the like")
		}
	}
	description := strings.Join(users, ", ")
	r.users.set(name, description, retryDelay)
	return description
}
