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
)

// Rollout says how an edit reaches the nodes that have the module loaded.
type Rollout struct {
	// Strategy is Rolling, the default, or OnReboot, which leaves each node's module in place until its next boot.
	Strategy RolloutStrategy `json:"strategy,omitempty"`

	// MaxUnavailable is how many nodes may be without the module at once: a number, or a
	// percentage of the matching nodes that is rounded down to at least 1. The default is 10%.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Paused starts the replacement on no further node. Nodes that are under way finish.
	Paused bool `json:"paused,omitempty"`

	// Drain cordons each node and evicts its pods before the module is replaced.
	Drain *Drain `json:"drain,omitempty"`

	// NodeTimeout is how long to wait for the pods that select on the ready label to go,
	// and for a node that went down during its swap. The default is 5m.
	NodeTimeout *metav1.Duration `json:"nodeTimeout,omitempty"`
}

// RolloutStrategy says when a loaded module is replaced.
type RolloutStrategy string

// The strategies.
const (
	RolloutRolling  RolloutStrategy = "Rolling"
	RolloutOnReboot RolloutStrategy = "OnReboot"
)

// Drain says which pods to evict. The pods of DaemonSets, and static pods, are never evicted.
type Drain struct {
	// PodSelector chooses pods in any namespace. Without it, all are evicted.
	PodSelector *metav1.LabelSelector `json:"podSelector,omitempty"`

	// Timeout is how long the pods may take to go. After it the node keeps its module,
	// is uncordoned, and gets the new one at its next boot. The default is 10m.
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// WithDefaults returns a copy with every default filled in. r may be nil.
func (r *Rollout) WithDefaults() *Rollout {
	if r = r.DeepCopy(); r == nil {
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
	if r.Drain != nil && r.Drain.Timeout == nil {
		r.Drain.Timeout = &metav1.Duration{Duration: DefaultDrainTimeout}
	}
	return r
}

// RolloutStatus says how far the latest spec has come.
type RolloutStatus struct {
	// Revision is the number of the revision in force, as in kubectl kmod rollout history.
	Revision int64 `json:"revision,omitempty"`

	// UpdatedNumber is the number of nodes that run the latest module and the latest plugin.
	// +optional
	UpdatedNumber int32 `json:"updatedNumber"`

	// Places are those of the budget that are taken.
	Places []Place `json:"places,omitempty"`

	// Halt is set once a node has failed with the latest spec.
	Halt *Halt `json:"halt,omitempty"`
}

// Place is one node's right to be unavailable.
type Place struct {
	// Node is the node's name.
	Node string `json:"node"`

	// Ticket names the one version of the node's NodeModulesConfig from which its turn may start.
	Ticket string `json:"ticket"`
}

// Halt says where and why a rollout stopped.
type Halt struct {
	// Attempt identifies the spec and the retry that it holds for.
	Attempt string `json:"attempt"`

	// ImageDigest is that of the built image that failed. Another build lifts the halt.
	ImageDigest string `json:"imageDigest,omitempty"`

	// Node is the node that failed.
	Node string `json:"node"`

	// Reason is a fixed word for the cause.
	Reason string `json:"reason"`

	// Message gives the details.
	Message string `json:"message,omitempty"`
}

// OlderRevision is an earlier spec that some node still runs.
type OlderRevision struct {
	// Name is the ControllerRevision's. It is empty if there is none, as for a version that KMM loaded.
	Name string `json:"name,omitempty"`

	// Version is that spec's version.
	Version string `json:"version,omitempty"`
}

// Turn is one node's part in a rollout.
type Turn struct {
	// Ticket is that of the Place under which the turn began.
	Ticket string `json:"ticket"`

	// Step is Draining, Stopping, Swapping or Starting.
	Step TurnStep `json:"step"`

	// Since is when the step began.
	Since metav1.Time `json:"since"`
}

// TurnStep is a step of a Turn. Each is also the reason that a node in it has in the Module's status.
type TurnStep string

// The steps, in their order.
const (
	// StepDraining cordons the node and evicts its pods.
	StepDraining TurnStep = "Draining"

	// StepStopping takes the ready label away, and waits for the pods that select on it.
	StepStopping TurnStep = "Stopping"

	// StepSwapping is the only time at which the worker replaces a loaded module.
	StepSwapping TurnStep = "Swapping"

	// StepStarting gives the label back, and waits for the plugin.
	StepStarting TurnStep = "Starting"
)

// Step returns the step of the entry's turn, or "" if it has none. e may be nil.
func (e *NodeModuleSpec) Step() TurnStep {
	if e == nil || e.Turn == nil {
		return ""
	}
	return e.Turn.Step
}
