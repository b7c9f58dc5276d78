package policy

import "slices"

// maxCrashes is how often the node may go down during a load before the worker gives up on it.
const maxCrashes = 2

// State is what an Enforcer must remember through a restart. It is a part of the worker's journal, so its JSON keys
// must not change.
type State struct {
	// BootID is the boot that Unloaded, Loading and InEffect are about.
	BootID string `json:"bootId,omitempty"`
	// Unloaded lists the denied modules that the worker has found loaded, in the order in which it unloaded them.
	// It loads them again when they are no longer denied.
	Unloaded []string `json:"unloaded,omitempty"`
	// Loading is the key of the load that is running.
	Loading string `json:"loading,omitempty"`
	// Crashes has the key of a load once for each time that the node went down during it.
	Crashes []string `json:"crashes,omitempty"`
	// InEffect has the keys of the parameters that their modules were loaded with. The kernel does not show them all.
	InEffect []string `json:"inEffect,omitempty"`
	// ForNextBoot has the keys of the parameters that are in the node's modprobe.d.
	ForNextBoot []string `json:"forNextBoot,omitempty"`
}

// inBoot returns the state as it applies to a boot.
func (s *State) inBoot(bootID string) State {
	if s.BootID == bootID {
		next := s.clone()
		next.Loading = "" // Only the worker was killed.
		return next
	}
	next := State{
		BootID: bootID, Crashes: slices.Clone(s.Crashes),
		InEffect: slices.Clone(s.ForNextBoot), ForNextBoot: slices.Clone(s.ForNextBoot),
	}
	if s.Loading != "" {
		next.Crashes = append(next.Crashes, s.Loading)
	}
	return next
}

func (s *State) clone() State {
	c := *s
	c.Unloaded, c.Crashes = slices.Clone(s.Unloaded), slices.Clone(s.Crashes)
	c.InEffect, c.ForNextBoot = slices.Clone(s.InEffect), slices.Clone(s.ForNextBoot)
	return c
}

// stored returns the state to write. A node that has nothing to remember has nothing in its journal.
func (s *State) stored() State {
	if len(s.Unloaded)+len(s.Loading)+len(s.Crashes)+len(s.InEffect)+len(s.ForNextBoot) == 0 {
		return State{}
	}
	return s.clone()
}

func (s *State) hasCrashed(l *load) bool {
	return len(s.Crashes)-len(without(s.Crashes, l.key())) >= maxCrashes
}

func without(list []string, item string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(other string) bool { return other == item })
}
