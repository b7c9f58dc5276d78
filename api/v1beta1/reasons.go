package v1beta1

// The conditions of a Module.
const (
	// ConditionAccepted says whether the latest spec is valid. While it is
	// false, the last accepted spec stays in force.
	ConditionAccepted = "Accepted"

	// ConditionReady is true when every matching node has the latest spec loaded.
	ConditionReady = "Ready"

	// ConditionProgressing is true while nodes are on their way to the latest spec without anyone's help.
	ConditionProgressing = "Progressing"

	// ConditionDegraded is true while the rollout is halted, or a node fails to fetch or load the latest spec.
	ConditionDegraded = "Degraded"
)

// Reasons of the conditions Progressing and Degraded. Both also take the reasons of nodes.
const (
	// ReasonRollingOut means that loaded modules or plugins are being replaced.
	ReasonRollingOut = "RollingOut"

	// ReasonComplete means that every matching node has the latest spec.
	ReasonComplete = "Complete"

	// ReasonPaused means that spec.rollout.paused holds nodes back.
	ReasonPaused = "Paused"

	// ReasonHalted means that a node's failure holds the others back.
	ReasonHalted = "Halted"

	// ReasonNodesLost means that more nodes than the budget went down during their swap, and have not returned.
	ReasonNodesLost = "NodesLost"

	// ReasonNoFailure means that no node has failed.
	ReasonNoFailure = "NoFailure"
)

// Reasons that concern a Module as a whole.
const (
	// ReasonValid means that the spec passed validation.
	ReasonValid = "Valid"

	// ReasonInvalidSpec means that the spec has a fault. The message names the field.
	ReasonInvalidSpec = "InvalidSpec"

	// ReasonDependencyCycle means that Modules select on each other's ready labels.
	ReasonDependencyCycle = "DependencyCycle"

	// ReasonAdmissionRefused means that the namespace would not admit the Module's pods or its plugin.
	ReasonAdmissionRefused = "AdmissionRefused"

	// ReasonAdmissionUnavailable means that the namespace's admission cannot be asked at the moment.
	ReasonAdmissionUnavailable = "AdmissionUnavailable"

	// ReasonNameTaken means that an object to be rendered has the name of someone else's.
	ReasonNameTaken = "NameTaken"

	// ReasonLimitExceeded means that the cluster has no room for the spec.
	ReasonLimitExceeded = "LimitExceeded"

	// ReasonRevisionNotRecorded means that the API server refused the spec's ControllerRevision.
	ReasonRevisionNotRecorded = "RevisionNotRecorded"

	// ReasonLoaded means that every matching node has the module.
	ReasonLoaded = "Loaded"

	// ReasonNoMatchingNodes means that there is no node to load the module on.
	ReasonNoMatchingNodes = "NoMatchingNodes"

	// ReasonNothingToLoad means that the Module has neither a moduleLoader nor a plugin.
	ReasonNothingToLoad = "NothingToLoad"

	// ReasonDisabled means that the kernel-modules module is disabled.
	ReasonDisabled = "Disabled"

	// ReasonKMMRunning means that KMM's controller runs, and that nothing is loaded or unloaded until it stops.
	ReasonKMMRunning = "KMMRunning"

	// ReasonDeleting means that the Module waits for its nodes to unload it.
	ReasonDeleting = "Deleting"
)

// Reasons that the hooks give for a node.
const (
	// ReasonNoKernelMapping means that no mapping matches the node's kernel.
	ReasonNoKernelMapping = "NoKernelMapping"

	// ReasonInvalidImage means that the variables give no valid image name for the node's kernel.
	ReasonInvalidImage = "InvalidImage"

	// ReasonKernelUnknown means that the Node reports no kernel.
	ReasonKernelUnknown = "KernelUnknown"

	// ReasonWaitingForVersionLabel means that the node's version-module label is not the Module's version.
	ReasonWaitingForVersionLabel = "WaitingForVersionLabel"

	// ReasonWaitingForDependency means that a Module that this one selects on is not loaded yet.
	ReasonWaitingForDependency = "WaitingForDependency"

	// ReasonWaitingForWorker means that the node's worker has not answered yet.
	ReasonWaitingForWorker = "WaitingForWorker"

	// ReasonPluginNotReady means that the node's device plugin or DRA driver is not ready.
	ReasonPluginNotReady = "PluginNotReady"

	// ReasonWaitingForPlugin means that a plugin's pod has yet to leave the node.
	ReasonWaitingForPlugin = "WaitingForPlugin"

	// ReasonPluginOutdated means that the node's plugin is of an earlier spec, and waits for its DaemonSet to replace it.
	ReasonPluginOutdated = "PluginOutdated"

	// ReasonWaitingForTurn means that the replacement is staged, and that the budget has no place for the node yet.
	ReasonWaitingForTurn = "WaitingForTurn"

	// ReasonUnmanaged means that the node would be changed, if the management state allowed it.
	ReasonUnmanaged = "Unmanaged"

	// ReasonNodeNotReady means that the node is down, so that its worker cannot answer.
	ReasonNodeNotReady = "NodeNotReady"
)

// Reasons that name a node in status.notReady, and that leave the Module's conditions as they are.
const (
	// ReasonUntoleratedTaint means that the selector matches the node, and that a taint keeps the Module off it.
	ReasonUntoleratedTaint = "UntoleratedTaint"

	// ReasonStartupTaintRestored means that the startup taint was removed, and that something has put it back.
	ReasonStartupTaintRestored = "StartupTaintRestored"
)

// Reasons that a worker gives.
const (
	// ReasonLoading means that a pull or a load is under way.
	ReasonLoading = "Loading"

	// ReasonUnloading means that an unload is under way.
	ReasonUnloading = "Unloading"

	// ReasonStaged means that a replacement is fetched and checked, and waits to be loaded.
	ReasonStaged = "Staged"

	// ReasonKernelChanged means that the entry was made for another kernel than the one that runs.
	ReasonKernelChanged = "KernelChanged"

	// ReasonImagePullFailed means that the image cannot be fetched or unpacked.
	ReasonImagePullFailed = "ImagePullFailed"

	// ReasonModuleNotFound means that the image, or the node's own tree, lacks the module.
	ReasonModuleNotFound = "ModuleNotFound"

	// ReasonIncompatibleModule means that the module was built for another architecture or kernel.
	ReasonIncompatibleModule = "IncompatibleModule"

	// ReasonModuleConflict means that another Module has the same kernel module or firmware file, and wants it otherwise.
	ReasonModuleConflict = "ModuleConflict"

	// ReasonForeignModule means that the host has loaded another module of the same name, or this one with other parameters.
	ReasonForeignModule = "ForeignModule"

	// ReasonInTreeModuleInUse means that one of inTreeModulesToRemove cannot be removed.
	ReasonInTreeModuleInUse = "InTreeModuleInUse"

	// ReasonRebootRequired means that the spec takes effect at the node's next boot.
	ReasonRebootRequired = "RebootRequired"

	// ReasonParameterIgnored means that the module is loaded, and that the kernel ignored one of its parameters.
	ReasonParameterIgnored = "ParameterIgnored"

	// ReasonDrifted means that someone else has unloaded or replaced the module, and that it is being repaired.
	ReasonDrifted = "Drifted"

	// ReasonCrashedNode means that the node went down twice during the load, which is not tried again.
	ReasonCrashedNode = "CrashedNode"

	// ReasonHostError means that the worker cannot read or write what it needs on the host.
	ReasonHostError = "HostError"

	// ReasonLoadFailed means that modprobe or the kernel refused the module.
	ReasonLoadFailed = "LoadFailed"

	// ReasonUnloadFailed means that the module cannot be unloaded, usually because it is in use.
	ReasonUnloadFailed = "UnloadFailed"

	// ReasonRolledBack means that a replacement did not load, and the previous module is back.
	ReasonRolledBack = "RolledBack"
)

// The reasons of events on a Node.
const (
	// EventModuleLoaded follows every load.
	EventModuleLoaded = "ModuleLoaded"

	// EventModuleUnloaded follows every unload. A reboot is not one.
	EventModuleUnloaded = "ModuleUnloaded"

	// EventModuleDrifted comes before the ModuleLoaded of a load that repaired drift.
	EventModuleDrifted = "ModuleDrifted"
)

// The reasons of events on a Module.
const (
	// EventRolloutStarted is also recorded when a rollout resumes.
	EventRolloutStarted = "RolloutStarted"

	// EventRolloutPaused means that spec.rollout.paused has begun to hold nodes back.
	EventRolloutPaused = "RolloutPaused"

	// EventRolloutHalted names the node that failed.
	EventRolloutHalted = "RolloutHalted"

	// EventRolloutComplete ends a rollout.
	EventRolloutComplete = "RolloutComplete"

	// EventDegraded and EventRecovered follow the condition Degraded.
	EventDegraded  = "Degraded"
	EventRecovered = "Recovered"
)
