package v1beta1

import "strings"

// Names that this project puts on objects.
const (
	// Namespace is where the workers run.
	Namespace = "d8-kernel-modules"

	// LabelPrefix starts every label and annotation that is put on a Node.
	LabelPrefix = "kmm.node.kubernetes.io/"

	// ModuleFinalizer holds a Module until every node has unloaded it.
	ModuleFinalizer = LabelPrefix + "module-finalizer"

	// ModuleNameLabel names the Module that an object belongs to.
	ModuleNameLabel = LabelPrefix + "module.name"

	// RoleLabel says what a Module's DaemonSet or pod is.
	RoleLabel = LabelPrefix + "role"

	// RoleDevicePlugin and RoleDRA are its values.
	RoleDevicePlugin = "device-plugin"
	RoleDRA          = "dra"

	// RetryAnnotation on a Module resumes a halted rollout whenever its value changes.
	RetryAnnotation = LabelPrefix + "retry"

	// SyncStatusAnnotation, if it is "true", has a hub copy its spokes' status. The hub passes it on to their Modules.
	SyncStatusAnnotation = LabelPrefix + "sync-status"
	// SourceAnnotation identifies what a hub has made a Module from. A halt lasts until it changes: the spec also changes with the kernels.
	SourceAnnotation = LabelPrefix + "hub-source"
	// CordonAnnotation marks a Node that a rollout has cordoned, and so will uncordon.
	CordonAnnotation = LabelPrefix + "cordoned"

	// NamespaceLabel marks a namespace that holds Modules, and so may not be deleted.
	NamespaceLabel = "kmm.node.k8s.io/contains-modules"

	// ReadySuffix ends the ready labels of a Node.
	ReadySuffix = ".ready"
)

// ModuleRef names a Module.
type ModuleRef struct {
	// Namespace is the Module's namespace.
	Namespace string `json:"namespace"`

	// Name is the Module's name.
	Name string `json:"name"`
}

// String returns "namespace/name".
func (r ModuleRef) String() string {
	return r.Namespace + "/" + r.Name
}

// ReadyLabel is on a Node while the module is in its kernel.
func (r ModuleRef) ReadyLabel() string {
	return LabelPrefix + r.Namespace + "." + r.Name + ReadySuffix
}

// VersionReadyLabel is on a Node beside the ready label, and holds the loaded version.
func (r ModuleRef) VersionReadyLabel() string {
	return LabelPrefix + r.Namespace + "." + r.Name + ".version" + ReadySuffix
}

// PluginReadyLabel is on a Node while the Module's plugin of that role is ready there.
func (r ModuleRef) PluginReadyLabel(role string) string {
	return LabelPrefix + r.Namespace + "." + r.Name + "." + role + "-ready"
}

// VersionLabel is set on a Node by the user, to say which version it should have.
func (r ModuleRef) VersionLabel() string {
	return LabelPrefix + "version-module." + r.Namespace + "." + r.Name
}

// ReadyLabels returns every node label that says that the Module is ready.
func (r ModuleRef) ReadyLabels() []string {
	return []string{r.ReadyLabel(), r.VersionReadyLabel(), r.PluginReadyLabel(RoleDevicePlugin), r.PluginReadyLabel(RoleDRA)}
}

// IsKubernetesTaint tells the taints that describe a node's state, such as a cordon
// or disk pressure, from those that say what the node is for. Modules ignore them.
func IsKubernetesTaint(key string) bool {
	return strings.HasPrefix(key, "node.kubernetes.io/") || strings.HasPrefix(key, "node.cloudprovider.kubernetes.io/")
}

// The taints that a new node has on Deckhouse until it is set up.
const (
	TaintUninitialized         = "node.deckhouse.io/uninitialized"
	TaintBashibleUninitialized = "node.deckhouse.io/bashible-uninitialized"
	// TaintCSINotBootstrapped waits for the node's storage driver, which may be waiting for a Module.
	TaintCSINotBootstrapped = "node.deckhouse.io/csi-not-bootstrapped"
)

// IsDeckhouseLifecycleTaint reports whether a taint is one of those. Modules ignore them too.
func IsDeckhouseLifecycleTaint(key string) bool {
	return key == TaintUninitialized || key == TaintBashibleUninitialized || key == TaintCSINotBootstrapped
}
