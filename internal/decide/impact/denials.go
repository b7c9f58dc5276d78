package impact

import (
	"fmt"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// Denial is a policy that denies a kernel module which a Module needs. It counts the nodes that both select.
type Denial struct {
	policy       *v1alpha1.KernelModulePolicy
	module       *v1beta1.Module
	kernelModule string
	selector     map[string]v1beta1.LabelValue
	nodes        int
}

// Denials returns a Denial for each such pair. A Module's dependencies are known only if a node has loaded it.
func Denials(policies []*v1alpha1.KernelModulePolicy, modules []*v1beta1.Module) (denials []*Denial) {
	for _, m := range modules {
		if m.Spec.ModuleLoader == nil || m.DeletionTimestamp != nil {
			continue
		}
		needed := append(modprobe.Named(&m.Spec.ModuleLoader.Container.Modprobe), m.Status.Dependencies...)
		isNeeded := func(name v1alpha1.KernelModuleName) bool {
			return slices.Contains(needed, modprobe.Canonical(string(name)))
		}
		for _, p := range policies {
			if i := slices.IndexFunc(p.Spec.Deny, isNeeded); i >= 0 && p.Spec.Mode != v1alpha1.ModeAudit {
				denials = append(denials, &Denial{
					policy: p, module: m, kernelModule: string(p.Spec.Deny[i]),
					selector: nodeplan.WithoutReadyLabels(m.Spec.Selector),
				})
			}
		}
	}
	return denials
}

// Count counts one node.
func (d *Denial) Count(labels map[string]string) {
	if nodeplan.PolicySelects(&d.policy.Spec, labels) && mapping.Selects(d.selector, labels) {
		d.nodes++
	}
}

// Warning returns "" if the nodes have been counted, and the two have none in common.
func (d *Denial) Warning(areCounted bool) string {
	warning := fmt.Sprintf("KernelModulePolicy %s denies %s, which Module %s needs; "+
		"the nodes that both select will not load the Module, and will unload it as its rollout allows",
		d.policy.Name, d.kernelModule, d.module.Ref())
	switch {
	case !areCounted:
		return warning
	case d.nodes == 0:
		return ""
	}
	return fmt.Sprintf("%s; their number is %d", warning, d.nodes)
}
