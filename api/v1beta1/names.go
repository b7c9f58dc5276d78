package v1beta1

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

// VersionLabel is set on a Node by the user, to say which version it should have.
func (r ModuleRef) VersionLabel() string {
	return LabelPrefix + "version-module." + r.Namespace + "." + r.Name
}

// ReadyLabels returns every node label that says that the Module is ready.
func (r ModuleRef) ReadyLabels() []string {
	return []string{r.ReadyLabel(), r.VersionReadyLabel()}
}
