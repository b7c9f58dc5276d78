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
	// Registry is the repository of the project's own images. Digests maps each image's name to its digest.
	Registry string
	Digests  map[string]string
	// Overrides is YAML for the module's section of a values file.
	Overrides string
	// Nelm uses nelm instead of Helm, as recent versions of Deckhouse do.
	Nelm bool
	// Globals is YAML for the global section of a values file.
	Globals string
	// RegistryValues is YAML for the fields of the module's registry section, other than base.
	RegistryValues string
	// Bin holds the operator, and the module under modules/. The default is the checkout's bin/.
	Bin string
	// ModulesDir holds the module. The default is modules/ under Bin.
	ModulesDir string
	// Elect has the operator wait for its Lease.
	Elect bool
	// Engine is a stock addon-operator, to run instead of this project's operator.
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
