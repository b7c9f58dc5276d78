package v1beta1

// The conditions of a Module.
const (
	// ConditionAccepted says whether the latest spec is valid and its namespace admits it.
	// While it is false, the nodes keep following the last accepted spec.
	ConditionAccepted = "Accepted"

	// ConditionReady is true when every matching node has the latest spec loaded.
	ConditionReady = "Ready"

	// ConditionProgressing is true while nodes are moving to the latest spec, and need no help from the user.
	ConditionProgressing = "Progressing"

	// ConditionDegraded is true while the rollout is halted, or a node fails to pull or load the latest spec.
	ConditionDegraded = "Degraded"

	// ConditionUnloadDelayed is true while nodes that no longer match wait for spec.rollout.unloadDelay.
	// At other times, the Module does not have this condition.
	ConditionUnloadDelayed = "UnloadDelayed"

	// ConditionRebootUnsafe is true while status.rebootUnsafe lists a node.
	// At other times, the Module does not have this condition.
	ConditionRebootUnsafe = "RebootUnsafe"
)

// Reasons of the conditions Progressing and Degraded. Both conditions may also have the reason of a node.
const (
	// ReasonRollingOut means that loaded modules or plugins are being replaced.
	ReasonRollingOut = "RollingOut"

	// ReasonComplete means that every matching node has the latest spec.
	ReasonComplete = "Complete"

	// ReasonPaused means that nodes cannot start their update, because spec.rollout.paused is true.
	ReasonPaused = "Paused"

	// ReasonHalted means that nodes cannot start their update, because the latest spec has failed on a node.
	ReasonHalted = "Halted"

	// ReasonNodesLost means that nodes went down while their kernel module was being replaced, and have not returned.
	ReasonNodesLost = "NodesLost"

	// ReasonNoFailure means that no node has failed.
	ReasonNoFailure = "NoFailure"
)

// Reasons that concern a Module as a whole.
const (
	// ReasonValid means that the spec passed validation.
	ReasonValid = "Valid"

	// ReasonInvalidSpec means that the spec is invalid. The message names the field.
	ReasonInvalidSpec = "InvalidSpec"

	// ReasonDependencyCycle means that Modules select on each other's ready labels.
	ReasonDependencyCycle = "DependencyCycle"

	// ReasonAdmissionRefused means that the namespace would not admit the Module's pods or its plugin.
	ReasonAdmissionRefused = "AdmissionRefused"

	// ReasonAdmissionUnavailable means that the admission check cannot run at the moment.
	ReasonAdmissionUnavailable = "AdmissionUnavailable"

	// ReasonNameTaken means that the Module needs an object whose name belongs to someone else's object.
	ReasonNameTaken = "NameTaken"

	// ReasonLimitExceeded means that the spec would exceed one of the cluster's limits.
	ReasonLimitExceeded = "LimitExceeded"

	// ReasonRevisionNotRecorded means that the API server refused the spec's ControllerRevision.
	ReasonRevisionNotRecorded = "RevisionNotRecorded"

	// ReasonLoaded means that every matching node has loaded the kernel module.
	ReasonLoaded = "Loaded"

	// ReasonNoMatchingNodes means that no node matches the Module.
	ReasonNoMatchingNodes = "NoMatchingNodes"

	// ReasonNothingToLoad means that the Module has neither a moduleLoader nor a plugin.
	ReasonNothingToLoad = "NothingToLoad"

	// ReasonDisabled means that kernel-modules is disabled.
	ReasonDisabled = "Disabled"

	// ReasonKMMRunning means that KMM's controller is running. Nothing is loaded or unloaded until it stops.
	ReasonKMMRunning = "KMMRunning"

	// ReasonDeleting means that the Module has been deleted, and some nodes have not unloaded it yet.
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

	// ReasonWaitingForWorker means that the node's worker has not reported yet.
	ReasonWaitingForWorker = "WaitingForWorker"

	// ReasonPluginNotReady means that the node's device plugin or DRA driver is not ready.
	ReasonPluginNotReady = "PluginNotReady"

	// ReasonWaitingForPlugin means that a plugin's pod on the node has to stop first.
	ReasonWaitingForPlugin = "WaitingForPlugin"

	// ReasonPluginOutdated means that the node's plugin pod has an earlier spec, until its DaemonSet replaces it.
	ReasonPluginOutdated = "PluginOutdated"

	// ReasonWaitingForTurn means that the node waits for a slot in the budget, to replace or unload the kernel module.
	ReasonWaitingForTurn = "WaitingForTurn"

	// ReasonWaitingForTrial means that no node has loaded the image yet, and that other nodes are trying it first.
	ReasonWaitingForTrial = "WaitingForTrial"

	// ReasonUnloadDelayed means that the node no longer matches, and keeps the kernel module for rollout.unloadDelay.
	ReasonUnloadDelayed = "UnloadDelayed"

	// ReasonDependantFailed means that a dependent Module did not load with the new kernel module.
	ReasonDependantFailed = "DependantFailed"

	// ReasonTimedOut means that the worker has not finished a load or an unload within rollout.nodeTimeout.
	ReasonTimedOut = "TimedOut"

	// ReasonUnmanaged means that the node needs a change, but the setting managementState forbids it.
	ReasonUnmanaged = "Unmanaged"

	// ReasonNodeNotReady means that the node is down, so its worker cannot report.
	ReasonNodeNotReady = "NodeNotReady"
)

// Reasons that appear for a node in status.notReady, but do not change the Module's conditions.
const (
	// ReasonUntoleratedTaint means that the selector matches the node, but the Module does not tolerate its taint.
	ReasonUntoleratedTaint = "UntoleratedTaint"

	// ReasonStartupTaintRestored means that the hooks removed the startup taint, and something has added it again.
	ReasonStartupTaintRestored = "StartupTaintRestored"

	// ReasonLoadAtBootUnavailable means that the Module has loadAtBoot, and the node cannot run the systemd unit.
	// The worker loads the kernel module there once the kubelet has started it.
	ReasonLoadAtBootUnavailable = "LoadAtBootUnavailable"
)

// Reasons that a worker gives.
const (
	// ReasonLoading means that the worker is pulling the image or loading the kernel module.
	ReasonLoading = "Loading"

	// ReasonUnloading means that the worker is unloading the kernel module.
	ReasonUnloading = "Unloading"

	// ReasonStaged means that the worker has pulled and checked a new image, and has not loaded it yet.
	ReasonStaged = "Staged"

	// ReasonKernelChanged means that the entry is for a different kernel from the one that the node is running.
	ReasonKernelChanged = "KernelChanged"

	// ReasonImagePullFailed means that the worker cannot pull or unpack the image.
	ReasonImagePullFailed = "ImagePullFailed"

	// ReasonModuleNotFound means that the kernel module is not in the image, or not in the node's own /lib/modules.
	ReasonModuleNotFound = "ModuleNotFound"

	// ReasonIncompatibleModule means that the kernel module was built for another architecture or kernel.
	ReasonIncompatibleModule = "IncompatibleModule"

	// ReasonModuleConflict means that another Module has the same kernel module or firmware file,
	// with different contents or parameters.
	ReasonModuleConflict = "ModuleConflict"

	// ReasonForeignModule means that the host has already loaded another kernel module of that name,
	// or the same one with other parameters.
	ReasonForeignModule = "ForeignModule"

	// ReasonInTreeModuleInUse means that one of inTreeModulesToRemove cannot be removed.
	ReasonInTreeModuleInUse = "InTreeModuleInUse"

	// ReasonRebootRequired means that the spec takes effect at the node's next boot.
	ReasonRebootRequired = "RebootRequired"

	// ReasonParameterIgnored means that the kernel module is loaded, but the kernel ignored one of its parameters,
	// or the worker ignored a line of modprobe's configuration.
	ReasonParameterIgnored = "ParameterIgnored"

	// ReasonFirmwarePathChanged means that the kernel module is loaded, but someone has changed the kernel's parameter
	// firmware_class.path, so the kernel would no longer find the Module's firmware.
	ReasonFirmwarePathChanged = "FirmwarePathChanged"

	// ReasonUnknownParameter means that the new kernel module lacks one of the parameters, so the loaded one stays.
	ReasonUnknownParameter = "UnknownParameter"

	// ReasonDrifted means that someone has removed or replaced the kernel module, and the worker is loading it again.
	ReasonDrifted = "Drifted"

	// ReasonCrashedNode means that the node went down twice during the load, or just after a load at boot.
	// The worker has stopped trying.
	ReasonCrashedNode = "CrashedNode"

	// ReasonHostError means that the worker cannot read or write what it needs on the host.
	ReasonHostError = "HostError"

	// ReasonLoadFailed means that modprobe or the kernel refused the kernel module.
	ReasonLoadFailed = "LoadFailed"

	// ReasonUnloadFailed means that the kernel module cannot be unloaded, usually because it is in use.
	ReasonUnloadFailed = "UnloadFailed"

	// ReasonRolledBack means that the new kernel module failed to load, and the worker loaded the previous one again.
	ReasonRolledBack = "RolledBack"
)

// The reasons of events on a Node.
const (
	// EventModuleLoaded is recorded after every load.
	EventModuleLoaded = "ModuleLoaded"

	// EventModuleUnloaded is recorded after every unload. A reboot does not count as an unload.
	EventModuleUnloaded = "ModuleUnloaded"

	// EventModuleDrifted is recorded before EventModuleLoaded, if someone had removed or replaced the kernel module.
	EventModuleDrifted = "ModuleDrifted"
)

// The reasons of events on a Module.
const (
	// EventRolloutStarted is recorded when a rollout starts or resumes.
	EventRolloutStarted = "RolloutStarted"

	// EventRolloutPaused is recorded when spec.rollout.paused begins to keep nodes from starting their update.
	EventRolloutPaused = "RolloutPaused"

	// EventRolloutHalted is recorded when a rollout halts. Its message names the node that failed.
	EventRolloutHalted = "RolloutHalted"

	// EventRolloutComplete is recorded when a rollout ends.
	EventRolloutComplete = "RolloutComplete"

	// EventUnloadDelayed is recorded when the condition UnloadDelayed becomes true.
	EventUnloadDelayed = "UnloadDelayed"

	// EventDegraded is recorded when the condition Degraded becomes true, and EventRecovered when it becomes false.
	EventDegraded  = "Degraded"
	EventRecovered = "Recovered"
)
