package v1beta1

import "strings"

// Names that this project puts on objects.
const (
	// Namespace is where the workers run.
	Namespace = "d8-kernel-modules"

	// LabelPrefix starts every label and annotation that is put on a Node.
	LabelPrefix = "kmm.node.kubernetes.io/"

	// ModuleFinalizer keeps a deleted Module in the API until every node has unloaded it.
	ModuleFinalizer = LabelPrefix + "module-finalizer"

	// ModuleNameLabel names the Module that an object belongs to.
	ModuleNameLabel = LabelPrefix + "module.name"

	// RoleLabel says what a Module's DaemonSet or pod is.
	RoleLabel = LabelPrefix + "role"

	// RoleDevicePlugin and RoleDRA are the values of RoleLabel.
	RoleDevicePlugin = "device-plugin"
	RoleDRA          = "dra"

	// RetryAnnotation on a Module resumes a halted rollout whenever its value changes.
	RetryAnnotation = LabelPrefix + "retry"

	// SyncStatusAnnotation on a ManagedClusterModule makes the hub copy the status of its spokes, if it is "true".
	// The hub passes the annotation on to the spokes' Modules.
	SyncStatusAnnotation = LabelPrefix + "sync-status"
	// SourceAnnotation on a spoke's Module identifies the ManagedClusterModule's spec that the hub made it from.
	// A halt lasts until this value changes. The Module's own spec cannot be used for that, because it also changes
	// whenever the spoke's kernels do.
	SourceAnnotation = LabelPrefix + "hub-source"
	// CordonAnnotation marks a Node that a rollout has cordoned. A rollout uncordons only the Nodes that have it.
	CordonAnnotation = LabelPrefix + "cordoned"

	// LoginsAnnotation on a NodeModulesConfig holds the registry logins of the node's Modules: an ID of what they
	// were made from, a space, and the logins, encrypted for status.publicKey. They are not in the spec, so that a
	// changed password is no new generation.
	LoginsAnnotation = LabelPrefix + "logins"

	// RebootUnsafeLabel is "true" on a Node while a Module that it has loaded would not come back on its newest kernel.
	RebootUnsafeLabel = LabelPrefix + "reboot-unsafe"
	// DeckhouseRebootAnnotation on a Node asks Deckhouse to drain and reboot it.
	DeckhouseRebootAnnotation = "update.node.deckhouse.io/reboot"

	// NamespaceLabel marks a namespace that holds Modules. The webhook refuses to delete such a namespace.
	NamespaceLabel = "kmm.node.k8s.io/contains-modules"

	// ReadySuffix is the end of a Node's ready labels.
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

// ReadyLabel returns the label that a Node has while the kernel module is loaded there.
func (r ModuleRef) ReadyLabel() string {
	return LabelPrefix + r.Namespace + "." + r.Name + ReadySuffix
}

// VersionReadyLabel returns the label that holds the loaded version. A Node has it together with the ready label.
func (r ModuleRef) VersionReadyLabel() string {
	return LabelPrefix + r.Namespace + "." + r.Name + ".version" + ReadySuffix
}

// PluginReadyLabel returns the label that a Node has while the Module's plugin with that role is ready there.
func (r ModuleRef) PluginReadyLabel(role string) string {
	return LabelPrefix + r.Namespace + "." + r.Name + "." + role + "-ready"
}

// VersionLabel returns the label with which the user says which version a Node should have.
func (r ModuleRef) VersionLabel() string {
	return LabelPrefix + "version-module." + r.Namespace + "." + r.Name
}

// ReadyLabels returns every node label that says that the Module is ready.
func (r ModuleRef) ReadyLabels() []string {
	return []string{
		r.ReadyLabel(), r.VersionReadyLabel(), r.PluginReadyLabel(RoleDevicePlugin), r.PluginReadyLabel(RoleDRA),
	}
}

// IsKubernetesTaint reports whether Kubernetes itself sets a taint, as it does for a cordon or for disk pressure.
// Such a taint describes the node's state, and not what the node is for, so Modules ignore it.
func IsKubernetesTaint(key string) bool {
	return strings.HasPrefix(key, "node.kubernetes.io/") || strings.HasPrefix(key, "node.cloudprovider.kubernetes.io/")
}

// The taints that a new node has on Deckhouse until it is set up.
const (
	TaintUninitialized         = "node.deckhouse.io/uninitialized"
	TaintBashibleUninitialized = "node.deckhouse.io/bashible-uninitialized"
	// TaintCSINotBootstrapped stays until the node's storage driver runs, and that driver may need a Module.
	TaintCSINotBootstrapped = "node.deckhouse.io/csi-not-bootstrapped"
)

// IsDeckhouseLifecycleTaint reports whether Deckhouse gives a new node this taint. Modules ignore these taints too.
func IsDeckhouseLifecycleTaint(key string) bool {
	return key == TaintUninitialized || key == TaintBashibleUninitialized || key == TaintCSINotBootstrapped
}
