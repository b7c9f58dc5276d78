package v1beta1

// NodePolicy is a KernelModulePolicy as a node gets it.
type NodePolicy struct {
	// Name is the name of the KernelModulePolicy.
	Name string `json:"name"`

	// ID identifies the content of this entry.
	ID string `json:"id"`

	// Audit makes the worker only report how the node differs from the policy.
	Audit bool `json:"audit,omitempty"`

	// Deny is copied from the policy.
	Deny []string `json:"deny,omitempty"`

	// Load is copied from the policy.
	Load []NodeLoad `json:"load,omitempty"`
}

// NodeLoad is an entry of a policy's load, as a node gets it.
type NodeLoad struct {
	// Name is copied from the policy.
	Name string `json:"name"`

	// Parameters are copied from the policy.
	Parameters []string `json:"parameters,omitempty"`

	// Optional is copied from the policy.
	Optional bool `json:"optional,omitempty"`
}

// PolicyReport says how a node differs from a policy.
type PolicyReport struct {
	// Name is the name of the KernelModulePolicy.
	Name string `json:"name"`

	// ID is that of the entry in the spec which the worker has checked.
	ID string `json:"id"`

	// Findings is empty if the node complies.
	Findings []PolicyFinding `json:"findings,omitempty"`

	// Notice names the optional and the denied kernel modules that the node does not have.
	Notice string `json:"notice,omitempty"`
}

// PolicyFinding is one cause why a node does not comply with a policy.
type PolicyFinding struct {
	// Reason is the cause, as one word. The page about policies explains each reason.
	// +kubebuilder:validation:Pattern=`^[A-Za-z]{1,64}$`
	Reason string `json:"reason"`

	// Message names the kernel modules, and gives the details.
	Message string `json:"message,omitempty"`
}

// The reasons of a KernelModulePolicy. It also uses ReasonDenied, ReasonLoadFailed, ReasonUnloadFailed,
// ReasonCrashedNode, ReasonRebootRequired, ReasonUnknownParameter, ReasonHostError and ReasonUnmanaged.
const (
	ReasonCompliant        = "Compliant"
	ReasonAudit            = "Audit"
	ReasonInUse            = "InUse"
	ReasonUsedByModule     = "UsedByModule"
	ReasonBuiltIn          = "BuiltIn"
	ReasonLoadedAgain      = "LoadedAgain"
	ReasonAbsent           = "Absent"
	ReasonConflict         = "Conflict"
	ReasonParameterRefused = "ParameterRefused"
	ReasonWorkerSilent     = "WorkerSilent"
	ReasonTooLarge         = "TooLarge"

	// Only an audit gives these two, and ReasonLoaded.
	ReasonNotLoaded        = "NotLoaded"
	ReasonParameterDiffers = "ParameterDiffers"
)

// ReasonDenied says that a Module, or an entry of a policy's load, needs a kernel module that a policy denies.
const ReasonDenied = "Denied"
