package worker

import (
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// This file decides what is next for a Module. It only reads the journal.

type step int

const (
	stepLoad step = iota
	stepUnload
	// stepTidy brings the host's disk and displaced modules in line with the record.
	stepTidy
)

// task is a change to the host.
type task struct {
	step step
	// key is where its failure is kept.
	key string
	// config and staged are what to load.
	config *v1beta1.ModuleConfig
	staged *staged
	// touches lists the kernel modules that it may insert or remove. Tasks that share one take turns.
	touches []string
}

// isBlocked reports whether the entry's config is not to be tried again.
func (r *record) isBlocked() bool {
	return r.Entry != nil && (r.Trouble.Refusal != "" || r.Trouble.Crashes >= maxCrashes) &&
		r.Trouble.Fingerprint == r.Entry.Config.Fingerprint()
}

// isPinned reports whether what is loaded stays until the node reboots.
func (r *record) isPinned() bool {
	return r.Current != nil && !r.Current.Time.IsZero() && r.Current.Config.UnloadPolicy == v1beta1.UnloadNever
}

// awaitsTurn reports whether a module that has worked stays in place, whatever its entry's config.
// Because the worker enforces this, no stale write by a hook can take a node out of the budget.
func (r *record) awaitsTurn() bool {
	return r.Entry != nil && r.Entry.Step() != v1beta1.StepSwapping && r.Current != nil && !r.Current.Time.IsZero()
}

// pinnedBy returns the Module whose policy keeps r from being replaced: r, or one that depends on it.
func (j *journal) pinnedBy(r *record, depth int) *record {
	if r.isPinned() {
		return r
	}
	if r.Entry == nil || r.Phase != loaded || depth > len(j.Records) {
		return nil
	}
	for _, other := range j.Records {
		if other != r && other.Current != nil && slices.Contains(other.Current.DependsOn, r.Ref) {
			if pinned := j.pinnedBy(other, depth+1); pinned != nil {
				return pinned
			}
		}
	}
	return nil
}

func (j *journal) runs(config *v1beta1.ModuleConfig) bool {
	return config.KernelVersion == v1beta1.KernelVersion(j.Boot.Release)
}

// wayBack returns the last load that worked, if it is for this kernel and is not config itself.
func (j *journal) wayBack(r *record, config *v1beta1.ModuleConfig) *load {
	if r.Good == nil || r.Good.is(config) || !j.runs(&r.Good.Config) {
		return nil
	}
	return r.Good
}

// target returns the config that should be in the kernel, or nil for none.
func (j *journal) target(r *record) *v1beta1.ModuleConfig {
	switch {
	case j.pinnedBy(r, 0) != nil, r.awaitsTurn():
		return &r.Current.Config
	case r.Entry == nil:
		return nil
	case !j.runs(&r.Entry.Config) && r.Current != nil:
		return &r.Current.Config
	case !j.runs(&r.Entry.Config):
		return nil
	}
	config := &r.Entry.Config
	// After a reboot, the last module that worked is better than none while the new one cannot be fetched.
	failed := r.failures[config.Fingerprint()]
	unavailable := r.Current == nil && failed != nil && failed.inStaging
	switch back := j.wayBack(r, config); {
	case back != nil && (unavailable || r.isBlocked()):
		return &back.Config
	case r.isBlocked():
		return nil
	}
	return config
}

// toStage returns the configs that should be fetched and checked, the most urgent first.
func (j *journal) toStage(r *record) []*v1beta1.ModuleConfig {
	if r.Entry == nil {
		return nil
	}
	var configs []*v1beta1.ModuleConfig
	add := func(config *v1beta1.ModuleConfig) {
		if config != nil && j.runs(config) && (r.Phase != loaded || !r.Current.is(config) || r.isAdopted()) {
			configs = append(configs, config)
		}
	}
	add(j.target(r))
	if !r.isBlocked() {
		add(&r.Entry.Config)
	}
	add(r.Entry.Next)
	return configs
}

// isAdopted reports whether the module was found loaded, and its image is yet to be fetched.
func (r *record) isAdopted() bool {
	return r.Phase == loaded && r.Current.Config.ContainerImage != "" && r.Current.Image.Digest == ""
}

// wantsOut reports whether the current load must go: it is unwanted, its
// replacement is ready, or a Module that it depends on must go.
func (j *journal) wantsOut(r *record, depth int) bool {
	// The hooks refuse cycles. depth keeps a hand-written one from recursing for ever.
	if r == nil || r.Current == nil || r.isPinned() || depth > len(j.Records) {
		return false
	}
	if target := j.target(r); !r.Current.is(target) && (target == nil || r.staged[target.Fingerprint()] != nil) {
		return true
	}
	return slices.ContainsFunc(r.Current.DependsOn, func(ref v1beta1.ModuleRef) bool {
		// A dependency that is merely unwanted does not push out a Module that still is.
		other := j.find(ref)
		return other != nil && other.Entry != nil && j.wantsOut(other, depth+1)
	})
}

// dependant returns a Module that must be unloaded before r, or nil.
func (j *journal) dependant(r *record) *record {
	for _, other := range j.Records {
		if other != r && other.Current != nil && slices.Contains(other.Current.DependsOn, r.Ref) {
			return other
		}
	}
	return nil
}

// missingDependency returns a Module that must be loaded before r, or nil.
func (j *journal) missingDependency(r *record) *v1beta1.ModuleRef {
	for _, ref := range r.Entry.DependsOn {
		other := j.find(ref)
		if other == nil || other.Phase != loaded || other.acting != nil && other.acting.step != stepTidy || j.wantsOut(other, 0) {
			return &ref
		}
	}
	return nil
}

// olderRivalIsTrying reports whether an older Module that names one of the same
// kernel modules has not had its first try. If they conflict, the older must win.
func (j *journal) olderRivalIsTrying(r *record, touches []string) bool {
	for _, older := range j.Records[:slices.Index(j.Records, r)] {
		target := j.target(older)
		if target == nil || older.Entry == nil || older.Phase == loaded || len(older.failures) > 0 || j.missingDependency(older) != nil {
			continue
		}
		names := modprobe.Named(&target.Modprobe)
		if older.Good != nil {
			names = append(names, older.Good.touches()...)
		}
		if overlap(names, touches) {
			return true
		}
	}
	return false
}

// nextTasks returns what could be done to the host for a Module now, the most urgent first.
func (j *journal) nextTasks(r *record) []*task {
	var tasks []*task
	target := j.target(r)
	switch {
	case j.wantsOut(r, 0):
		if j.dependant(r) == nil {
			tasks = append(tasks, &task{step: stepUnload, key: unloadKey, touches: r.Current.touches()})
		}
	case target != nil && r.Entry != nil && r.Phase != loaded && (r.Current == nil || r.Current.is(target)):
		if t := loadTask(r, target); t != nil && j.missingDependency(r) == nil && !j.olderRivalIsTrying(r, t.touches) {
			tasks = append(tasks, t)
		}
	}
	if r.Current == nil && (r.Entry == nil || j.leftBehind(r)) || !slices.Equal(r.Blacklist, r.wantedBlacklist()) {
		tasks = append(tasks, &task{step: stepTidy, key: tidyKey, touches: r.Claims})
	}
	return tasks
}

func loadTask(r *record, config *v1beta1.ModuleConfig) *task {
	s := r.staged[config.Fingerprint()]
	if s == nil {
		return nil
	}
	l := load{Config: *config}
	for _, p := range s.parts {
		l.Parts = append(l.Parts, part{Part: p})
	}
	t := &task{step: stepLoad, key: config.Fingerprint(), config: &l.Config, staged: s, touches: l.touches()}
	if r.Trouble.Crashes > 0 {
		// Loads that were under way at a crash take turns, so that the next one is blamed on its cause alone.
		t.touches = append(t.touches, "(suspects)")
	}
	return t
}

// leftBehind reports whether a Module that is out of the kernel, and not on its
// way back in, still keeps the host's modules out or has firmware on the host.
func (j *journal) leftBehind(r *record) bool {
	target := j.target(r)
	givenUp := target == nil && r.isBlocked() || target != nil && r.failures[target.Fingerprint()] != nil
	return givenUp && (len(r.Claims) > 0 || r.Firmware)
}

// wantedBlacklist keeps the host's driver from loading at boot only while ours is known to take its place.
func (r *record) wantedBlacklist() []string {
	if r.Entry == nil {
		return nil
	}
	var names []string
	if r.Phase == loaded && r.Entry.Config.BlacklistInTreeModules {
		names = slices.Clone(r.Current.Config.InTreeModules())
	}
	for _, config := range []*v1beta1.ModuleConfig{&r.Entry.Config, r.Entry.Next} {
		if config == nil || !config.BlacklistInTreeModules {
			continue
		}
		failed := r.failures[config.Fingerprint()]
		olderWorks := r.Good != nil && !r.Good.is(config) && r.Good.Config.KernelVersion == config.KernelVersion
		onItsWay := failed == nil && !r.isBlocked() || failed != nil && failed.inStaging && olderWorks
		for _, name := range config.InTreeModules() {
			if failed != nil && failed.reason == v1beta1.ReasonRebootRequired || onItsWay && slices.Contains(r.Blacklist, name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (l *load) touches() []string {
	var names []string
	for _, name := range l.Config.InTreeModules() {
		names = append(names, modprobe.Canonical(name))
	}
	for i := range l.Parts {
		if !l.Parts[i].Incidental() {
			names = append(names, l.Parts[i].Name)
		}
	}
	return names
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}
