package v1beta1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// The defaults of a Rollout.
const (
	DefaultMaxUnavailable = "10%"
	DefaultNodeTimeout    = 5 * time.Minute
	DefaultDrainTimeout   = 10 * time.Minute
	DefaultUnloadDelay    = 5 * time.Minute
	// DefaultRebootTimeout takes the place of DefaultNodeTimeout for a node that reboots on request.
	DefaultRebootTimeout = 20 * time.Minute
)

// Rollout says how the kernel module is replaced or unloaded on the nodes that have it.
type Rollout struct {
	// Strategy is Rolling, the default, or OnReboot.
	// With OnReboot, each node keeps its kernel module, and loads the new one at its next boot.
	Strategy RolloutStrategy `json:"strategy,omitempty"`

	// MaxUnavailable is how many nodes may replace or unload the kernel module at the same time. It also limits how
	// many nodes try an image that no node has loaded yet. It is a number, or a percentage of the Module's nodes.
	// A percentage is rounded down, but the result is at least 1. The default is 10%.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Paused stops any more nodes from starting to replace or unload the kernel module, even if the Module is deleted.
	// The nodes that have started will finish.
	Paused bool `json:"paused,omitempty"`

	// RequestReboot makes the nodes that have the reason RebootRequired ask Deckhouse or kured for a reboot, as many at
	// a time as maxUnavailable allows. If a node does not come back with the new kernel module, the rollout halts.
	RequestReboot bool `json:"requestReboot,omitempty"`

	// Drain cordons each node and evicts its pods before its kernel module is replaced or unloaded.
	Drain *Drain `json:"drain,omitempty"`

	// NodeTimeout limits how long a node waits for its pods to stop and for its claims to be released, and how long the
	// rollout waits for a node that went down. If any other step takes longer, that is reported. The default is 5m,
	// and 20m for a requested reboot.
	NodeTimeout *metav1.Duration `json:"nodeTimeout,omitempty"`

	// UnloadDelay gives you time to correct a mistake in a selector, a label or a taint. If more nodes than
	// maxUnavailable stop matching together, the rest keep the kernel module for this long. The default is 5m.
	// With 0s, they do not wait.
	UnloadDelay *metav1.Duration `json:"unloadDelay,omitempty"`
}

// RolloutStrategy says when a loaded kernel module is replaced.
type RolloutStrategy string

// The strategies.
const (
	RolloutRolling  RolloutStrategy = "Rolling"
	RolloutOnReboot RolloutStrategy = "OnReboot"
)

// Drain says which pods to evict. The pods of DaemonSets, and static pods, are never evicted.
type Drain struct {
	// PodSelector selects the pods to evict, in any namespace. The default is all pods.
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`

	// Timeout is how long the pods may take to leave. If they take longer, the node is uncordoned, and keeps its
	// kernel module until those pods have gone or the node reboots. The default is 10m.
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// WithDefaults returns a copy with every default filled in. r may be nil.
func (r *Rollout) WithDefaults() *Rollout {
	r = r.DeepCopy()
	if r == nil {
		r = &Rollout{}
	}
	if r.Strategy == "" {
		r.Strategy = RolloutRolling
	}
	if r.MaxUnavailable == nil {
		r.MaxUnavailable = new(intstr.FromString(DefaultMaxUnavailable))
	}
	if r.NodeTimeout == nil {
		r.NodeTimeout = &metav1.Duration{Duration: DefaultNodeTimeout}
	}
	if r.UnloadDelay == nil {
		r.UnloadDelay = &metav1.Duration{Duration: DefaultUnloadDelay}
	}
	if r.Drain != nil && r.Drain.Timeout == nil {
		r.Drain.Timeout = &metav1.Duration{Duration: DefaultDrainTimeout}
	}
	return r
}

// maxBudget keeps a Module's status small.
const maxBudget = 1000

// Budget returns how many of a Module's nodes maxUnavailable allows at the same time. r may be nil.
func (r *Rollout) Budget(nodes int) int {
	limit := new(intstr.FromString(DefaultMaxUnavailable))
	if r != nil && r.MaxUnavailable != nil {
		limit = r.MaxUnavailable
	}
	budget, _ := intstr.GetScaledValueFromIntOrPercent(limit, nodes, false)
	return min(max(budget, 1), maxBudget)
}

// RolloutStatus shows the progress of the rollout of the latest spec.
type RolloutStatus struct {
	// Revision is the number of the last accepted revision, as kubectl kmod rollout history shows it.
	Revision int64 `json:"revision,omitempty"`

	// UpdatedNumber is the number of nodes that have the latest kernel module and the latest plugin.
	// +optional
	UpdatedNumber int32 `json:"updatedNumber"`

	// Places lists the nodes that hold a slot in the rollout's budget, and so count against maxUnavailable.
	Places []Place `json:"places,omitempty"`

	// Halt is set if the rollout has stopped because the latest spec failed on a node.
	Halt *Halt `json:"halt,omitempty"`

	// NodesNumber is the number of nodes that a percentage in maxUnavailable refers to: those that match, and those
	// that still have to unload the kernel module. It does not fall until the last of them has done so.
	NodesNumber int32 `json:"nodesNumber,omitempty"`

	// WaitingFor says which nodes use up the budget. It is set only while other nodes wait for a slot.
	WaitingFor string `json:"waitingFor,omitempty"`

	// Trials lists the nodes that are trying an image which no node has loaded yet.
	Trials []Place `json:"trials,omitempty"`

	// EarlyUnloads lists the last nodes that stopped matching and did not have to wait for unloadDelay.
	EarlyUnloads []EarlyUnload `json:"earlyUnloads,omitempty"`

	// Outcomes says how the rollouts of the last revisions went. The newest is last.
	Outcomes []Outcome `json:"outcomes,omitempty"`
}

// EarlyUnload allows one node to unload the kernel module without waiting for unloadDelay.
type EarlyUnload struct {
	// Node is the node's name.
	Node string `json:"node"`

	// Since is when the node stopped matching.
	Since metav1.Time `json:"since"`
}

// Outcome says how the rollout of one revision went.
type Outcome struct {
	// Revision is the name of the ControllerRevision.
	Revision string `json:"revision"`

	// Loader identifies the revision's moduleLoader. Revisions that have the same one succeed or fail together.
	Loader string `json:"loader,omitempty"`

	// Since is when the revision last came into effect.
	Since metav1.Time `json:"since"`

	// Loaded is true if at least one node has run the revision.
	Loaded bool `json:"loaded,omitempty"`

	// Complete is true if all matching nodes have run the revision at the same time.
	Complete bool `json:"complete,omitempty"`

	// Failure is the reason why the rollout halted, or why no node could stage the revision's image.
	Failure string `json:"failure,omitempty"`
}

// Place is one slot in a rollout's budget. It allows one node to be updated.
type Place struct {
	// Node is the node's name.
	Node string `json:"node"`

	// Ticket identifies the generation that the node's NodeModulesConfig had when the node got the slot.
	// The node's update starts only if the NodeModulesConfig still has that generation.
	Ticket string `json:"ticket"`

	// AlsoCounts names the other Modules against whose budgets the slot counts, with commas between them.
	// Those are the dependants on the node. If the node is drained, they include its other Modules that have a drain.
	// If it is rebooted, they include all its other Modules.
	AlsoCounts string `json:"alsoCounts,omitempty"`

	// Fingerprint identifies the config that the node is trying. It is set only for a trial.
	Fingerprint string `json:"fingerprint,omitempty"`

	// Since is when the trial began. It is set only for a trial.
	Since metav1.Time `json:"since,omitempty,omitzero"`
}

// Halt says where and why a rollout stopped.
type Halt struct {
	// Attempt identifies the spec and the value of the retry annotation. If either changes, the halt is cleared.
	Attempt string `json:"attempt"`

	// ImageDigest is the digest of the image that failed, if it was built in the cluster.
	// A rebuild that gives another digest clears the halt.
	ImageDigest string `json:"imageDigest,omitempty"`

	// StoreImage is the image that failed, if it is in the cluster's store. A build of other inputs clears the halt.
	StoreImage string `json:"storeImage,omitempty"`

	// Fingerprint identifies the config that failed.
	Fingerprint string `json:"fingerprint,omitempty"`

	// Node is the node that failed.
	Node string `json:"node"`

	// Reason is the cause, as one word. The troubleshooting page explains each reason.
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message,omitempty"`
}

// OlderRevision is an earlier spec that some node still runs.
type OlderRevision struct {
	// Name is the name of the ControllerRevision. It is empty if there is none, as for a version that KMM loaded.
	Name string `json:"name,omitempty"`

	// Version is the moduleLoader.container.version of that spec.
	Version string `json:"version,omitempty"`
}

// Turn is the state of one node's update, in which the kernel module is replaced or unloaded.
type Turn struct {
	// Ticket is copied from the slot in the Module's status.rollout.places that allowed this update to start.
	Ticket string `json:"ticket"`

	// Step is Draining, Releasing, Stopping, Swapping, Unloading, RebootRequested, Rebooting, Starting or Canceled.
	Step TurnStep `json:"step"`

	// Since is when the step began.
	Since metav1.Time `json:"since"`

	// Drained is true if the node stays cordoned until the update ends.
	Drained bool `json:"drained,omitempty"`

	// Dependants names the dependent Modules that were ready when the update began, with commas between them.
	// For a reboot, it names all other Modules that were ready. The update ends when they are ready again.
	Dependants string `json:"dependants,omitempty"`

	// Reboot is set in the steps RebootRequested and Rebooting.
	Reboot RebootRequest `json:"reboot,omitzero,omitempty"`
}

// RebootRequest says which boot of a node is to end, and what for.
type RebootRequest struct {
	// BootID identifies the boot. The request stands for as long as the node is in that boot.
	BootID string `json:"bootId"`

	// Attempt identifies the spec, the version and the value of the retry annotation that the reboot is for.
	Attempt string `json:"attempt"`
}

// TurnStep is a step of a node's update. The Module's status shows the step as that node's reason.
type TurnStep string

// The steps, in their order.
const (
	// StepDraining cordons the node and evicts its pods.
	StepDraining TurnStep = "Draining"

	// StepReleasing waits until no claim on a device of the DRA driver is reserved on the node.
	StepReleasing TurnStep = "Releasing"

	// StepStopping removes the ready label, and waits for the pods that select on it to stop.
	StepStopping TurnStep = "Stopping"

	// StepSwapping is the only step in which the worker replaces a loaded kernel module.
	StepSwapping TurnStep = "Swapping"

	// StepStarting restores the ready label, and waits for the plugin to become ready.
	StepStarting TurnStep = "Starting"

	// StepUnloading takes the place of StepSwapping and StepStarting if the node is losing the kernel module.
	StepUnloading TurnStep = "Unloading"

	// StepRebootRequested and StepRebooting take the place of all steps before StepStarting if the kernel module is
	// replaced by a reboot. The first waits until the node goes down, and the second until it is back.
	StepRebootRequested TurnStep = "RebootRequested"
	StepRebooting       TurnStep = "Rebooting"

	// StepCanceled gives back a slot that the node has not used. It has no effect on the node.
	StepCanceled TurnStep = "Canceled"
)

// Step returns the step that the node's update is in, or "" if the node is not being updated. e may be nil.
func (e *NodeModuleSpec) Step() TurnStep {
	if e == nil || e.Turn == nil {
		return ""
	}
	return e.Turn.Step
}
