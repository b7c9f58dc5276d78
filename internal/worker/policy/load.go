package policy

import (
	"context"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// preview is what modprobe would do for a load.
type preview struct {
	parts []kernel.Part
	err   error
}

// named returns the modules that the load's name stands for. An alias may stand for several.
func (p *preview) named() (names []string) {
	for i := range p.parts {
		if p.parts[i].Named {
			names = append(names, p.parts[i].Name)
		}
	}
	return names
}

func (r *run) preview(ctx context.Context, l *load) *preview {
	if known, isFresh := r.previews.get(l.key()); isFresh {
		return known
	}
	prepared, err := r.kernel.Prepare(ctx, "", l.spec())
	result, lifetime := &preview{err: err}, filesDelay
	if err == nil {
		result.parts = prepared.Parts
		prepared.Close()
	} else if !l.isOptional {
		lifetime = retryDelay
	}
	r.previews.set(l.key(), result, lifetime)
	return result
}

// modulesOf returns the modules in the kernel that a load stands for. isLoaded is false if some are missing.
func (r *run) modulesOf(ctx context.Context, l *load) (names []string, isLoaded bool) {
	if r.isResident(l.name) || r.origin[l.name] == kernel.BuiltIn {
		return []string{l.name}, true
	}
	p := r.preview(ctx, l)
	names = p.named()
	return names, p.err == nil && !slices.ContainsFunc(names, func(name string) bool { return !r.isResident(name) })
}

// applyLoads loads what is missing, sets the parameters, and writes the files for the next boot.
// Those list a module only once the node has survived its load, or if the running kernel does not have it.
func (r *run) applyLoads(ctx context.Context) {
	var atBoot []v1beta1.ModprobeSpec
	var keys, parameterKeys []string
	for _, l := range r.rules.loads {
		keys = append(keys, l.key())
		if !r.applyLoad(ctx, l) {
			continue
		}
		l = r.withoutRefused(ctx, l)
		atBoot = append(atBoot, *l.spec())
		for _, p := range l.parameters {
			parameterKeys = append(parameterKeys, p.key(l.name))
		}
	}
	if ctx.Err() != nil {
		return // The list may be incomplete.
	}
	r.state.Crashes = slices.DeleteFunc(r.state.Crashes, func(key string) bool { return !slices.Contains(keys, key) })
	r.loadErr = r.files.LoadAtEachBoot(atBoot)
	if r.loadErr == nil {
		r.state.ForNextBoot = parameterKeys
	}
}

// applyLoad reports whether the node should also load the module at its next boot.
func (r *run) applyLoad(ctx context.Context, l *load) bool {
	if _, isReplaced := r.ReplacedBy[l.name]; isReplaced || ctx.Err() != nil || r.checkDependencies(ctx, l) != nil {
		return false
	}
	if _, isLoaded := r.modulesOf(ctx, l); !isLoaded {
		if obstacle := r.whyNotLoadable(ctx, l); obstacle != nil {
			return statusmsg.ReasonOf(obstacle, "") == v1beta1.ReasonAbsent
		}
		if r.isUnfinished(l.name) || !r.try("load "+l.name, func() error { return r.insertWatched(ctx, l) }) {
			return false
		}
	}
	modules, _ := r.modulesOf(ctx, l)
	for _, module := range modules {
		r.setParameters(l, module)
	}
	return true
}

// insertWatched records a load in the journal first, so that a crash of the node is blamed on it.
func (r *run) insertWatched(ctx context.Context, l *load) error {
	r.state.Loading = l.key()
	err := r.saveState()
	if err == nil {
		err = r.insert(ctx, l)
	}
	r.state.Loading = ""
	if err != nil {
		return err
	}
	r.state.Crashes = without(r.state.Crashes, l.key())
	isOfEarlierLoad := func(key string) bool { return strings.HasPrefix(key, l.name+" ") }
	r.state.InEffect = slices.DeleteFunc(r.state.InEffect, isOfEarlierLoad)
	for _, p := range l.parameters {
		r.state.InEffect = append(r.state.InEffect, p.key(l.name))
	}
	return nil
}

func (r *run) insert(ctx context.Context, l *load) error {
	prepared, err := r.kernel.Prepare(ctx, "", l.spec())
	if err != nil {
		return err
	}
	if err := r.checkParts(l, prepared.Parts); err != nil {
		prepared.Close()
		return err
	}
	return r.inKernel(l.name, func() error {
		defer prepared.Close()
		_, err := r.kernel.Load(ctx, prepared)
		return err
	})
}

// checkDependencies returns an error if a load needs a denied module. One that is loaded would not come back.
func (r *run) checkDependencies(ctx context.Context, l *load) error {
	if len(r.rules.deniedBy) == 0 || r.origin[l.name] == kernel.BuiltIn {
		return nil
	}
	return r.checkAllowed(l, r.preview(ctx, l).parts)
}

func (r *run) checkAllowed(l *load, parts []kernel.Part) error {
	for i := range parts {
		if err := r.rules.Check(parts[i].Name); err != nil {
			return statusmsg.Errorf(v1beta1.ReasonDenied, "%w, which %s needs", err, l.name)
		}
	}
	return nil
}

// checkParts returns an error if a load needs a module that is denied, or whose place a Module takes.
func (r *run) checkParts(l *load, parts []kernel.Part) error {
	for i := range parts {
		name := parts[i].Name
		if module, isReplaced := r.ReplacedBy[name]; isReplaced && !r.isResident(name) {
			return statusmsg.Errorf(v1beta1.ReasonConflict,
				"%s is not loaded, because Module %s provides or removes %s", l.name, module, name)
		}
	}
	return r.checkAllowed(l, parts)
}

// whyNotLoadable returns what keeps the worker from even trying a load, or nil.
func (r *run) whyNotLoadable(ctx context.Context, l *load) error {
	if err := r.checkParts(l, []kernel.Part{{Name: l.name}}); err != nil {
		return err
	}
	switch p := r.preview(ctx, l); {
	case statusmsg.ReasonOf(p.err, "") == v1beta1.ReasonModuleNotFound:
		return statusmsg.Errorf(v1beta1.ReasonAbsent, "the node has no module %s for its kernel", l.name)
	case p.err != nil:
		return statusmsg.Errorf(v1beta1.ReasonLoadFailed, "%s: %w", l.name, p.err)
	case r.state.hasCrashed(l):
		return statusmsg.Errorf(v1beta1.ReasonCrashedNode, "the node went down twice while it loaded %s; "+
			"to try again, remove the entry from the policy, and add it back", l.name)
	default:
		return r.checkParts(l, p.parts)
	}
}

// inspectLoad returns the causes why the node does not comply with an entry of a policy's load.
func (r *run) inspectLoad(ctx context.Context, l *load) []error {
	if err := r.rules.Check(l.name); err != nil {
		return []error{err}
	}
	if err := r.checkDependencies(ctx, l); err != nil {
		return []error{err}
	}
	modules, isLoaded := r.modulesOf(ctx, l)
	if !isLoaded {
		return []error{r.whyNotLoaded(ctx, l)}
	}
	var findings []error
	for _, module := range modules {
		for i := range l.parameters {
			findings = append(findings, r.inspectParameter(ctx, l, module, &l.parameters[i]))
		}
	}
	return findings
}

func (r *run) whyNotLoaded(ctx context.Context, l *load) error {
	if merged := r.rules.find(l.name); merged != nil {
		l = merged
	}
	if obstacle := r.whyNotLoadable(ctx, l); obstacle != nil {
		return obstacle
	}
	if r.isUnfinished(l.name) {
		return statusmsg.Errorf(v1beta1.ReasonLoadFailed, "%s: %w", l.name, errUnfinished)
	}
	if err := r.failure("load " + l.name); err != nil {
		return statusmsg.Errorf(statusmsg.ReasonOf(err, v1beta1.ReasonLoadFailed), "%s: %w", l.name, err)
	}
	return statusmsg.Errorf(v1beta1.ReasonNotLoaded, "%s is not loaded, and would be", l.name)
}
