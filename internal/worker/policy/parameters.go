package policy

import (
	"context"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// setParameters gives a loaded module those of a load's parameters that the kernel lets the worker write.
func (r *run) setParameters(l *load, module string) {
	for i := range l.parameters {
		p := &l.parameters[i]
		if actual := r.kernel.Parameter(module, p.name); !actual.IsWritable || r.isSet(l, module, p, actual) {
			continue
		}
		if r.try("set "+p.key(module), func() error { return r.kernel.SetParameter(module, p.name, p.value) }) {
			r.readBack[module+" "+p.name] = p.value + " " + r.kernel.Parameter(module, p.name).Value
		}
	}
}

// withoutRefused drops the values that the kernel has refused. At boot, one of them would make the whole load fail.
func (r *run) withoutRefused(ctx context.Context, l *load) *load {
	modules, _ := r.modulesOf(ctx, l)
	accepted := *l
	accepted.parameters = slices.DeleteFunc(slices.Clone(l.parameters), func(p parameter) bool {
		return slices.ContainsFunc(modules, func(module string) bool { return r.failure("set "+p.key(module)) != nil })
	})
	return &accepted
}

func (r *run) isSet(l *load, module string, p *parameter, actual kernel.Parameter) bool {
	switch {
	case actual.IsWritable && r.readBack[module+" "+p.name] == p.value+" "+actual.Value:
		return true
	case actual.IsReadable:
		return actual.Equals(p.value)
	}
	return !actual.IsWritable && r.origin[module] != kernel.BuiltIn && slices.Contains(r.state.InEffect, p.key(l.name))
}

// inspectParameter returns why a loaded module does not have a policy's value for a parameter, or nil.
func (r *run) inspectParameter(ctx context.Context, l *load, module string, p *parameter) error {
	actual := r.kernel.Parameter(module, p.name)
	isHidden := !actual.IsReadable && !actual.IsWritable
	switch winner := r.rules.find(l.name).parameter(p.name); {
	case winner != nil && !(kernel.Parameter{Value: winner.value}).Equals(p.value):
		return statusmsg.Errorf(v1beta1.ReasonConflict,
			"%s does not get %s, because KernelModulePolicy %s sets %s first",
			module, p.text, winner.policy, winner.text)
	case isHidden && r.isUnknown(ctx, l, module, p):
		return statusmsg.Errorf(v1beta1.ReasonUnknownParameter, "%s has no parameter %s", module, p.name)
	case r.isSet(l, module, p, actual):
		return nil
	}
	return r.whyNotSet(module, p, actual)
}

func (r *run) isUnknown(ctx context.Context, l *load, module string, p *parameter) bool {
	lacksIt := func(part kernel.Part) bool {
		return part.Name == module && slices.Contains(part.UnknownParameters, p.name)
	}
	return r.origin[module] != kernel.BuiltIn && slices.ContainsFunc(r.preview(ctx, l).parts, lacksIt)
}

func (r *run) whyNotSet(module string, p *parameter, actual kernel.Parameter) error {
	difference := module + " may not have " + p.text
	if actual.IsReadable {
		difference = module + " has " + p.name + "=" + actual.Value + " instead of " + p.value
	}
	switch owner, isReplaced := r.ReplacedBy[module]; {
	case isReplaced:
		return statusmsg.Errorf(v1beta1.ReasonConflict, "%s; set it in Module %s, which loads it", difference, owner)
	case r.failure("set "+p.key(module)) != nil:
		return statusmsg.Errorf(v1beta1.ReasonParameterRefused, "%s: %w", difference, r.failure("set "+p.key(module)))
	case actual.IsWritable:
		return statusmsg.Errorf(v1beta1.ReasonParameterDiffers, "%s, and it would be set at once", difference)
	case r.origin[module] == kernel.BuiltIn:
		return statusmsg.Errorf(v1beta1.ReasonBuiltIn,
			"%s; it is built in, so only %s.%s on the kernel's command line can set that", difference, module, p.text)
	}
	return statusmsg.Errorf(v1beta1.ReasonRebootRequired, "%s, and takes that value only at a reboot", difference)
}
