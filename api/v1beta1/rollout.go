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

// Rollout says how an edit reaches the nodes that have already loaded the kernel module.
type Rollout struct {
	// Strategy is Rolling, the default, or OnReboot.
	// With OnReboot, each node keeps its kernel module, and loads the new one at its next boot.
	Strategy RolloutStrategy `json:"strategy,omitempty"`

	// MaxUnavailable is how many nodes may be updated at the same time. It is a number, or a percentage of the
	// matching nodes. A percentage is rounded down, but the result is at least 1. The default is 10%.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Paused stops any more nodes from starting their update. Updates that have started will finish.
	Paused bool `json:"paused,omitempty"`

	// Drain cordons each node and evicts its pods before its kernel module is replaced.
	Drain *Drain `json:"drain,omitempty"`

	// NodeTimeout limits two waits: for the pods that select on the ready label to stop, and for a node
	// that went down while its kernel module was being replaced to return. The default is 5m.
	NodeTimeout *metav1.Duration `json:"nodeTimeout,omitempty"`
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

	// Timeout is how long the pods may take to leave. If they take longer, the node is uncordoned. It keeps its
	// kernel module, and loads the new one at its next boot. The default is 10m.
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
	if r.Drain != nil && r.Drain.Timeout == nil {
		r.Drain.Timeout = &metav1.Duration{Duration: DefaultDrainTimeout}
	}
	return r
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
}

// Place is one slot in a rollout's budget. It allows one node to be updated.
type Place struct {
	// Node is the node's name.
	Node string `json:"node"`

	// Ticket identifies the generation that the node's NodeModulesConfig had when the node got the slot.
	// The node's update starts only if the NodeModulesConfig still has that generation.
	Ticket string `json:"ticket"`
}

// Halt says where and why a rollout stopped.
type Halt struct {
	// Attempt identifies the spec and the value of the retry annotation. If either changes, the halt is cleared.
	Attempt string `json:"attempt"`

	// ImageDigest is the digest of the image that failed, if it was built in the cluster.
	// A rebuild that gives another digest clears the halt.
	ImageDigest string `json:"imageDigest,omitempty"`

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

// Turn is the state of one node's update during a rollout.
type Turn struct {
	// Ticket is copied from the slot in the Module's status.rollout.places that allowed this update to start.
	Ticket string `json:"ticket"`

	// Step is Draining, Stopping, Swapping or Starting.
	Step TurnStep `json:"step"`

	// Since is when the step began.
	Since metav1.Time `json:"since"`
}

// TurnStep is a step of a node's update. The Module's status shows the step as that node's reason.
type TurnStep string

// The steps, in their order.
const (
	// StepDraining cordons the node and evicts its pods.
	StepDraining TurnStep = "Draining"

	// StepStopping removes the ready label, and waits for the pods that select on it to stop.
	StepStopping TurnStep = "Stopping"

	// StepSwapping is the only step in which the worker replaces a loaded kernel module.
	StepSwapping TurnStep = "Swapping"

	// StepStarting restores the ready label, and waits for the plugin to become ready.
	StepStarting TurnStep = "Starting"
)

// Step returns the step that the node's update is in, or "" if the node is not being updated. e may be nil.
func (e *NodeModuleSpec) Step() TurnStep {
	if e == nil || e.Turn == nil {
		return ""
	}
	return e.Turn.Step
}
