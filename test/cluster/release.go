package cluster

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/yaml"
)

// EngineVariable names a stock addon-operator for the tests to run under.
const EngineVariable = "KMOD_ENGINE"

// Release is what the operator runs with.
type Release struct {
	// Registry is the base of the module's own images, and Digests are theirs by name.
	Registry string
	Digests  map[string]string
	// Overrides is YAML for the module's section of a values file.
	Overrides string
	// Nelm uses nelm in place of Helm, as recent Deckhouse does.
	Nelm bool
	// Globals is YAML for the global section of a values file, and RegistryValues for the rest of the module's registry.
	Globals, RegistryValues string
	// Bin holds the operator, and the module under modules/, if those are not to be the ones that make build wrote.
	Bin string
	// ModulesDir holds the module, if that is not to be the one in Bin.
	ModulesDir string
	// Elect has the operator wait for its Lease.
	Elect bool
	// Engine is a stock addon-operator, to run in place of this project's operator.
	// It runs as in Deckhouse: with nelm, Deckhouse's global values, and the readiness probe.
	Engine string
}

// StockEngine returns the program that EngineVariable names, or else the version in go.mod, which make build wrote.
func (c Checkout) StockEngine() string {
	return cmp.Or(os.Getenv(EngineVariable), c.Path("bin", "addon-operator"))
}

// Values returns the release as a values file.
func (r *Release) Values() (string, error) {
	digests, err := yaml.Marshal(r.Digests)
	indent := func(text, by string) string { return by + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+by) }
	const layout = `global:
  modulesImages:
    digests:
      kernelModules:
%s
%s
kernelModules:
  registry:
    base: %s
%s
%s
`
	return fmt.Sprintf(layout, indent(string(digests), "        "), indent(r.Globals, "  "),
		r.Registry, indent(r.RegistryValues, "    "), indent(r.Overrides, "  ")), err
}
