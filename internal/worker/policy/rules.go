package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Rules are what a node's enforced policies ask for together. All names in them have underscores instead of dashes.
type Rules struct {
	// deniedBy has the oldest policy that denies each kernel module.
	deniedBy map[string]string
	loads    []*load
}

// load is a kernel module that at least one policy loads, and none denies.
type load struct {
	name       string
	parameters []parameter
	// isOptional is true if it is optional in all those policies.
	isOptional bool
}

type parameter struct {
	// text is the parameter as it was written.
	text, name, value string
	policy            string
}

// RulesOf merges policies, which come with the oldest first. A denial beats a load, and of two values for
// a parameter, the first one counts.
func RulesOf(policies []v1beta1.NodePolicy) *Rules {
	enforced := slices.DeleteFunc(slices.Clone(policies), func(p v1beta1.NodePolicy) bool { return p.Audit })
	r := &Rules{deniedBy: map[string]string{}}
	for _, p := range slices.Backward(enforced) {
		for _, name := range p.Deny {
			r.deniedBy[modprobe.Canonical(name)] = p.Name
		}
	}
	for _, p := range enforced {
		for _, entry := range p.Load {
			r.add(loadOf(p.Name, entry))
		}
	}
	return r
}

func loadOf(policy string, entry v1beta1.NodeLoad) *load {
	l := &load{name: modprobe.Canonical(entry.Name), isOptional: entry.Optional}
	for _, text := range entry.Parameters {
		name, value, hasValue := strings.Cut(text, "=")
		if !hasValue {
			value = "1"
		}
		l.parameters = append(l.parameters, parameter{text, modprobe.Canonical(name), strings.Trim(value, `"`), policy})
	}
	return l
}

func (r *Rules) add(l *load) {
	if r.deniedBy[l.name] != "" {
		return
	}
	merged := r.find(l.name)
	if merged == nil {
		merged = &load{name: l.name, isOptional: true}
		r.loads = append(r.loads, merged)
	}
	merged.isOptional = merged.isOptional && l.isOptional
	for _, p := range l.parameters {
		if merged.parameter(p.name) == nil {
			merged.parameters = append(merged.parameters, p)
		}
	}
}

func (r *Rules) find(name string) *load {
	if i := slices.IndexFunc(r.loads, func(l *load) bool { return l.name == name }); i >= 0 {
		return r.loads[i]
	}
	return nil
}

// parameter returns nil if the load has no such parameter. l may be nil.
func (l *load) parameter(name string) *parameter {
	if l == nil {
		return nil
	}
	if i := slices.IndexFunc(l.parameters, func(p parameter) bool { return p.name == name }); i >= 0 {
		return &l.parameters[i]
	}
	return nil
}

func (l *load) spec() *v1beta1.ModprobeSpec {
	spec := &v1beta1.ModprobeSpec{ModuleName: l.name}
	for _, p := range l.parameters {
		spec.Parameters = append(spec.Parameters, p.text)
	}
	return spec
}

// key identifies a load together with its parameters.
func (l *load) key() string {
	return strings.Join(append([]string{l.name}, l.spec().Parameters...), " ")
}

// key identifies one value of a module's parameter.
func (p *parameter) key(module string) string {
	return module + " " + p.name + "=" + p.value
}

func (r *Rules) denied() []string {
	return slices.Sorted(maps.Keys(r.deniedBy))
}

// Names returns the kernel modules that the rules deny or load.
func (r *Rules) Names() []string {
	names := r.denied()
	for _, l := range r.loads {
		names = append(names, l.name)
	}
	return names
}

// Check returns an error with the reason Denied if one of these kernel modules is denied.
func (r *Rules) Check(names ...string) error {
	for _, name := range names {
		if policy := r.deniedBy[modprobe.Canonical(name)]; policy != "" {
			return statusmsg.Errorf(v1beta1.ReasonDenied,
				"KernelModulePolicy %s denies the kernel module %s", policy, name)
		}
	}
	return nil
}
