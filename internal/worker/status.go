package worker

import (
	"fmt"
	"strings"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// status describes the journal.
func (j *journal) status(generation int64) v1beta1.NodeModulesConfigStatus {
	status := v1beta1.NodeModulesConfigStatus{ObservedGeneration: generation, BootID: j.Boot.ID, Summary: &v1beta1.NodeSummary{}}
	for _, r := range j.Records {
		if l := r.Current; r.Phase == loaded {
			status.Summary.Loaded++
			status.Modules = append(status.Modules, v1beta1.NodeModuleStatus{
				ModuleItem: l.Item, Config: l.Config, BootID: j.Boot.ID,
				LastTransitionTime: l.Time, ImageDigest: l.Image.Digest, RepairedDrift: l.RepairedDrift,
				PullMilliseconds: milliseconds(l.PullTime), LoadMilliseconds: milliseconds(l.LoadTime),
			})
		}
		before := len(status.Pending)
		add := func(fingerprint string, why explanation) {
			if why.reason != "" {
				status.Pending = append(status.Pending, v1beta1.PendingModule{
					ModuleRef: r.Ref, Fingerprint: fingerprint, Reason: why.reason, Message: statusmsg.Clip(why.message, maxMessageLength),
				})
			}
		}
		if r.Entry == nil {
			add("", j.whyNotGone(r))
		} else {
			status.Summary.Wanted++
			add(r.Entry.Config.Fingerprint(), j.whyNotLoaded(r))
			if next := r.Entry.Next; next != nil {
				add(next.Fingerprint(), j.whyNotStaged(r, next))
			}
		}
		if len(status.Pending) > before {
			status.Summary.Pending++
		}
	}
	return status
}

// milliseconds rounds up, so that only what did not happen is zero.
func milliseconds(d time.Duration) int64 {
	return (d + time.Millisecond - 1).Milliseconds()
}

type explanation struct {
	reason, message string
}

// A failure stands while it is tried again, so that retries cause no writes.
func (f *failure) explain() explanation {
	return explanation{f.reason, f.message}
}

func (j *journal) whyNotGone(r *record) explanation {
	switch dependant := j.dependant(r); {
	case r.failures[tidyKey] != nil:
		return r.failures[tidyKey].explain()
	case r.isPinned() && len(r.Blacklist) == 0:
		return explanation{}
	case r.Current != nil && r.failures[unloadKey] != nil:
		return r.failures[unloadKey].explain()
	case r.Current != nil && dependant != nil:
		return explanation{v1beta1.ReasonUnloading, fmt.Sprintf("Module %s depends on it, and is unloaded first", dependant.Ref)}
	}
	return explanation{v1beta1.ReasonUnloading, "the module is being unloaded"}
}

func (j *journal) whyNotLoaded(r *record) explanation {
	config := &r.Entry.Config
	failed, pinned := r.failures[config.Fingerprint()], j.pinnedBy(r, 0)
	switch {
	case !j.runs(config):
		return explanation{v1beta1.ReasonKernelChanged, fmt.Sprintf("the entry is for kernel %s, and the node runs %s", config.KernelVersion, j.Boot.Release)}
	case j.wantsOut(r, 0), r.acting != nil && r.acting.step == stepUnload:
		return j.whyNotGone(r)
	case r.isBlocked():
		return j.whyBlocked(r)
	case r.Phase == loaded && r.Current.is(config):
		return r.flaw()
	case failed != nil:
		return failed.explain()
	case pinned != nil && !r.Current.is(config) && r.staged[config.Fingerprint()] != nil:
		return explanation{v1beta1.ReasonRebootRequired,
			fmt.Sprintf("the unloadPolicy of Module %s is Never; the new module is on the node, and is loaded at its next boot", pinned.Ref)}
	case r.Phase == loaded && r.awaitsTurn() && r.staged[config.Fingerprint()] != nil:
		return explanation{v1beta1.ReasonRebootRequired, "the new module is on the node, and is loaded at its next boot"}
	case r.Drift != "":
		return explanation{v1beta1.ReasonDrifted, r.Drift}
	}
	if ref := j.missingDependency(r); ref != nil {
		return explanation{v1beta1.ReasonWaitingForDependency, fmt.Sprintf("Module %s is not loaded", ref)}
	}
	return explanation{v1beta1.ReasonLoading, "the module is being fetched and loaded"}
}

// flaw says what is amiss with a Module that is loaded as asked.
func (r *record) flaw() explanation {
	if len(r.Current.Ignored) > 0 {
		return explanation{v1beta1.ReasonParameterIgnored, strings.Join(r.Current.Ignored, "; ")}
	}
	if f := r.failures[tidyKey]; f != nil {
		return f.explain()
	}
	return explanation{}
}

func (j *journal) whyBlocked(r *record) explanation {
	why := explanation{v1beta1.ReasonLoadFailed, r.Trouble.Refusal}
	if r.Trouble.Crashes >= maxCrashes {
		why = explanation{v1beta1.ReasonCrashedNode, "the node went down twice during this load, which is not tried again until an edit or a retry"}
	}
	if r.Phase == loaded {
		return explanation{v1beta1.ReasonRolledBack, "the previous module is back, because: " + why.message}
	}
	if back := j.target(r); back != nil && r.failures[back.Fingerprint()] != nil {
		why.message += "; the previous module does not load either: " + r.failures[back.Fingerprint()].message
	}
	return why
}

func (j *journal) whyNotStaged(r *record, next *v1beta1.ModuleConfig) explanation {
	switch fingerprint := next.Fingerprint(); {
	case r.staged[fingerprint] != nil:
		return explanation{v1beta1.ReasonStaged, "the new module is fetched and checked, and waits to be loaded"}
	case r.failures[fingerprint] != nil:
		return r.failures[fingerprint].explain()
	}
	return explanation{v1beta1.ReasonLoading, "the new module is being fetched"}
}
