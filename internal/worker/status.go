package worker

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// This file turns the journal into the NMC's status. It changes nothing.

// status returns the status for an NMC of the given generation.
func (j *journal) status(generation int64) v1beta1.NodeModulesConfigStatus {
	summary := &v1beta1.NodeSummary{}
	status := v1beta1.NodeModulesConfigStatus{ObservedGeneration: generation, BootID: j.Boot.ID, Summary: summary}
	for _, r := range j.Records {
		if r.Entry != nil {
			summary.Wanted++
		}
		if r.Phase == phaseLoaded {
			summary.Loaded++
			status.Modules = append(status.Modules, j.loadedStatus(r.Current))
		}
		if pending := j.pending(r); len(pending) > 0 {
			summary.Pending++
			status.Pending = append(status.Pending, pending...)
		}
	}
	return status
}

func (j *journal) loadedStatus(l *load) v1beta1.NodeModuleStatus {
	return v1beta1.NodeModuleStatus{
		ModuleItem:         l.Item,
		Config:             l.Config,
		BootID:             j.Boot.ID,
		LastTransitionTime: l.Time,
		ImageDigest:        l.Image.Digest,
		Dependencies:       l.dependencies(),
		RepairedDrift:      l.RepairedDrift,
		PullMilliseconds:   milliseconds(l.PullTime),
		LoadMilliseconds:   milliseconds(l.LoadTime),
	}
}

// dependencies returns the load's kernel modules that the hooks cannot tell from its config.
func (l *load) dependencies() (names []string) {
	named := modprobe.Named(&l.Config.Modprobe)
	for i := range l.Parts {
		if name := l.Parts[i].Name; !slices.Contains(named, name) {
			names = append(names, name)
		}
	}
	return names
}

// milliseconds rounds up, so that zero is reported only for a step that did not happen.
func milliseconds(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

// pending returns what is unfinished for a Module: at most one item for its config, and one for its next config.
func (j *journal) pending(r *record) []v1beta1.PendingModule {
	var items []v1beta1.PendingModule
	add := func(fingerprint string, why explanation) {
		if why.reason != "" {
			items = append(items, v1beta1.PendingModule{
				ModuleRef: r.Ref, Fingerprint: fingerprint,
				Reason: why.reason, Message: statusmsg.Clip(why.message, maxMessageLength),
			})
		}
	}
	if r.Entry == nil {
		add("", j.explainUnload(r))
		return items
	}
	add(r.Entry.Config.Fingerprint(), j.explainConfig(r))
	if next := r.Entry.Next; next != nil {
		add(next.Fingerprint(), r.explainNext(next))
	}
	return items
}

// explanation says why something is not finished. The zero value means that there is nothing to report.
type explanation struct {
	reason, message string
}

func explainf(reason, format string, args ...any) explanation {
	return explanation{reason, fmt.Sprintf(format, args...)}
}

// explain describes a failure. The status keeps showing it during the next attempt, so that retries cause no writes.
func (f *failure) explain() explanation {
	return explanation{f.reason, f.message}
}

// explainUnload says why a Module, or its previous config, is not yet gone from the node.
func (j *journal) explainUnload(r *record) explanation {
	dependant, pinned := j.loadedDependant(r), j.pinnedDependant(r)
	switch {
	case r.failures[cleanUpKey] != nil:
		return r.failures[cleanUpKey].explain()
	case r.isPinned() && len(r.Blacklist) == 0:
		return explanation{} // The module is meant to stay until the next boot.
	case r.Current != nil && r.Entry == nil && pinned != nil:
		return explainf(v1beta1.ReasonRebootRequired,
			"Module %s depends on it, and has the unloadPolicy Never; both stay until the node reboots", pinned.Ref)
	case r.Current != nil && r.failures[unloadKey] != nil:
		return r.failures[unloadKey].explain()
	case r.Current != nil && dependant != nil:
		return explainf(v1beta1.ReasonUnloading, "Module %s depends on it, and is unloaded first", dependant.Ref)
	}
	return explainf(v1beta1.ReasonUnloading, "the module is being unloaded")
}

// explainConfig says what is unfinished or wrong about the entry's config.
func (j *journal) explainConfig(r *record) explanation {
	config := &r.Entry.Config
	switch {
	case !j.isForRunningKernel(config):
		return explainf(v1beta1.ReasonKernelChanged,
			"the entry is for kernel %s, and the node runs %s", config.KernelVersion, j.Boot.Release)
	case j.mustUnload(r, 0), r.unloadHangs, r.running != nil && r.running.kind == taskUnload:
		return j.explainUnload(r)
	case r.isBlocked():
		return j.explainBlocked(r)
	case r.isLoadedWith(config):
		return r.explainLoaded()
	case r.failureOf(config) != nil:
		return r.failureOf(config).explain()
	}
	return j.explainWait(r)
}

// explainWait says what the entry's config is waiting for, when it is not loaded and nothing has failed.
func (j *journal) explainWait(r *record) explanation {
	const atNextBoot = "the new module is on the node, and is loaded at its next boot"
	config := &r.Entry.Config
	pinned := j.pinnedBy(r)
	switch {
	case r.isStaged(config) && r.Entry.StageOnly && !r.Current.matches(config):
		return explainStaged()
	case r.isStaged(config) && pinned != nil && !r.Current.matches(config):
		return explainf(v1beta1.ReasonRebootRequired,
			"the unloadPolicy of Module %s is Never; %s", pinned.Ref, atNextBoot)
	case r.isStaged(config) && r.Phase == phaseLoaded && r.FailedSwap.Over:
		return explainStaged()
	case r.isStaged(config) && r.Phase == phaseLoaded && r.waitsForRollout():
		return explanation{v1beta1.ReasonRebootRequired, atNextBoot}
	case r.Drift != "":
		return explanation{v1beta1.ReasonDrifted, r.Drift}
	}
	if ref := j.missingDependency(r); ref != nil {
		return explainf(v1beta1.ReasonWaitingForDependency, "Module %s is not loaded", ref)
	}
	return explainf(v1beta1.ReasonLoading, "the module is being fetched and loaded")
}

// explainLoaded returns any problem that remains although the entry's config is loaded.
func (r *record) explainLoaded() explanation {
	if r.searchPathProblem != "" {
		return explanation{v1beta1.ReasonFirmwarePathChanged, r.searchPathProblem}
	}
	if len(r.Current.Ignored) > 0 {
		return explanation{v1beta1.ReasonParameterIgnored, strings.Join(r.Current.Ignored, "; ")}
	}
	if f := r.failures[cleanUpKey]; f != nil {
		return f.explain()
	}
	return explanation{}
}

// explainBlocked says why the worker has given up on the entry's config, and what became of the fallback.
func (j *journal) explainBlocked(r *record) explanation {
	why := explanation{v1beta1.ReasonLoadFailed, r.BadConfig.LoadError}
	if r.BadConfig.Crashes >= maxCrashes {
		why = explainf(v1beta1.ReasonCrashedNode,
			"the node went down twice during or just after this load; to try it again, edit or retry the Module")
	}
	if r.Phase == phaseLoaded {
		return explainf(v1beta1.ReasonRolledBack, "the new module failed, so the previous one is back: %s", why.message)
	}
	if fallback := j.target(r); fallback != nil && r.failureOf(fallback) != nil {
		why.message += "; the previous module does not load either: " + r.failureOf(fallback).message
	}
	return why
}

// explainNext says how far the staging of the entry's next config has come.
func (r *record) explainNext(next *v1beta1.ModuleConfig) explanation {
	switch {
	case r.isStaged(next):
		return explainStaged()
	case r.failureOf(next) != nil:
		return r.failureOf(next).explain()
	}
	return explainf(v1beta1.ReasonLoading, "the new module is being fetched")
}

func explainStaged() explanation {
	return explanation{v1beta1.ReasonStaged, "the new module is fetched and checked, and waits to be loaded"}
}
