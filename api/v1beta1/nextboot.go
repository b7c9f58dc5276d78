package v1beta1

import "slices"

// KernelConfig is what an entry means for a kernel that the node has installed, and is not running.
type KernelConfig struct {
	// Config is what the worker loads on that kernel.
	Config ModuleConfig `json:"config"`

	// Version is the Module's version that the config was made from.
	Version string `json:"version,omitempty"`
}

// NextBoot says how a node is prepared for its next boot.
type NextBoot struct {
	// NewerKernels lists the installed kernels that are newer than the running one. The newest is last.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:Pattern=`^[0-9][A-Za-z0-9._+~-]{0,63}$`
	NewerKernels []string `json:"newerKernels,omitempty"`

	// PreviousKernel is the older kernel that the node ran before the present one. It is set only while that kernel is
	// still installed, and a Module has loadAtBoot.
	// +kubebuilder:validation:Pattern=`^[0-9][A-Za-z0-9._+~-]{0,63}$`
	PreviousKernel string `json:"previousKernel,omitempty"`

	// Images has an item for each config in the entries' otherKernels.
	// Its reason is Staged once the image is on the node, and has been checked against that kernel.
	Images []PendingModule `json:"images,omitempty"`

	// InstallingUnit is true until the worker has installed the systemd unit for loadAtBoot, or has failed to.
	InstallingUnit bool `json:"installingUnit,omitempty"`

	// UnitProblem says why that unit is not installed, or has not run.
	UnitProblem string `json:"unitProblem,omitempty"`

	// SentinelProblem says why the worker cannot write the file that asks kured for a reboot.
	SentinelProblem string `json:"sentinelProblem,omitempty"`
}

// FindImage returns the state of one config of a Module, or nil.
func (n *NextBoot) FindImage(ref ModuleRef, fingerprint string) *PendingModule {
	isOfConfig := func(image PendingModule) bool { return image.ModuleRef == ref && image.Fingerprint == fingerprint }
	if i := slices.IndexFunc(n.Images, isOfConfig); i >= 0 {
		return &n.Images[i]
	}
	return nil
}

// ConfigsFor returns the items of otherKernels for a kernel release. e may be nil.
func (e *NodeModuleSpec) ConfigsFor(release string) []KernelConfig {
	if e == nil {
		return nil
	}
	isForAnother := func(c KernelConfig) bool { return c.Config.KernelVersion != KernelVersion(release) }
	return slices.DeleteFunc(slices.Clone(e.OtherKernels), isForAnother)
}

// OnKernel returns what the entry means to a node that runs a kernel release. If that is one of the entry's other
// kernels, the result is a copy in which the two kernels have changed places. Otherwise it is e, which may be nil.
//
// The worker and the hooks both read entries in this way, so they agree before either has heard from the other.
// Without loadAtBoot, the copy only stages its config, because the hooks let few nodes try a new image at a time.
func (e *NodeModuleSpec) OnKernel(release string) *NodeModuleSpec {
	if e == nil || e.Config.KernelVersion == KernelVersion(release) {
		return e
	}
	configs := e.ConfigsFor(release)
	if len(configs) == 0 {
		return e
	}
	moved := *e
	moved.Config, moved.Version, moved.Next = configs[0].Config, configs[0].Version, nil
	if len(configs) > 1 {
		moved.Next = &configs[1].Config
	}
	isRunning := func(c KernelConfig) bool { return c.Config.KernelVersion == moved.Config.KernelVersion }
	moved.OtherKernels = slices.DeleteFunc(slices.Clone(e.OtherKernels), isRunning)
	moved.OtherKernels = append(moved.OtherKernels, KernelConfig{Config: e.Config, Version: e.Version})
	moved.Held, moved.HeldBy, moved.Failed = "", nil, nil
	moved.StageOnly = e.StageOnly || !e.LoadAtBoot
	return &moved
}
