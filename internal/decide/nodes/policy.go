package nodes

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// verdict is what the policy says about one Module on one node.
type verdict struct {
	action action
	// matching and desired say in which of the Module's counts the node is.
	matching, desired bool
	// reason and message say why a matching node does not get the latest spec. A node that does not match has only a message.
	reason, message string
	// notice names the node in the status when nothing else is wrong with it.
	// It does not count against the condition Ready.
	notice cause
}

type action int

const (
	unload action = iota // the node should not have the module
	keep                 // the node's entry stays as it is, or stays absent
	load                 // the node should have the latest spec
)

// policy is read from the top; the first rule that returns a verdict decides.
func policy() []func(*placement) *verdict {
	return []func(*placement) *verdict{
		moduleIsDeleted,
		specIsUnknown,
		selectorDoesNotMatch,
		dependencyIsUnwanted,
		taintKeepsItOut,
		moduleHasNoLoader,
		versionLabelDiffers,
		kernelIsUnknown,
		kernelIsNotMapped,
		imageIsNotReady,
		dependencyIsNotLoaded,
	}
}

func (p *placement) decide() verdict {
	for _, rule := range policy() {
		if v := rule(p); v != nil {
			return *v
		}
	}
	return verdict{action: load, matching: true, desired: true}
}

func unloadIf(condition bool, message string) *verdict {
	if condition {
		return &verdict{action: unload, message: message}
	}
	return nil
}

// because is the verdict for a node that matches and cannot have the latest spec.
func because(a action, reason, format string, args ...any) *verdict {
	return &verdict{action: a, matching: true, reason: reason, message: fmt.Sprintf(format, args...)}
}

func moduleIsDeleted(p *placement) *verdict {
	return unloadIf(p.module.DeletionTimestamp != nil, "the Module is being deleted")
}

func specIsUnknown(p *placement) *verdict {
	if p.module.Spec != nil {
		return nil
	}
	return &verdict{action: keep, matching: p.old != nil, desired: p.old != nil}
}

func moduleHasNoLoader(p *placement) *verdict {
	if p.module.Spec.ModuleLoader != nil {
		return nil
	}
	return &verdict{action: unload, matching: p.module.role != "", desired: p.module.role != ""}
}

func selectorDoesNotMatch(p *placement) *verdict {
	for label := range p.module.selector {
		// The ready label of a Module that does not exist is left over, and is on its way off the node.
		if IsReadyLabel(label) && !p.planner.TrustLabels {
			return unloadIf(true, "the selector holds the ready label of a Module that does not exist")
		}
	}
	return unloadIf(!mapping.Selects(p.module.selector, p.Node.Labels), "the node's labels do not match the selector")
}

// dependencyIsUnwanted looks at the other Module's entry and not at its label,
// which a reboot or a swap takes away for a while.
func dependencyIsUnwanted(p *placement) *verdict {
	return unloadIf(slices.ContainsFunc(p.module.dependencies, func(d dependency) bool {
		if p.planner.TrustLabels {
			return !p.hasLabel(d.label, d.value)
		}
		other := p.place(d.on)
		labels := other.labels
		switch {
		case other.action == unload && !other.matching:
			return true
		case d.on.Spec == nil:
			return false // it may well be accepted
		case !other.earned(d.label):
			labels = other.promisedLabels()
		}
		value, promised := labels[d.label]
		return !promised || value != d.value
	}), "the selector holds a ready label that the node is not going to get")
}

func versionLabelDiffers(p *placement) *verdict {
	version, label := p.module.Spec.ModuleLoader.Container.Version, p.module.ref.VersionLabel()
	wanted, labelled := p.Node.Labels[label]
	switch {
	case version == "" || wanted == version:
		return nil
	case !labelled:
		return because(unload, v1beta1.ReasonWaitingForVersionLabel, "set the node label %s=%s", label, version)
	}
	v := because(keep, v1beta1.ReasonWaitingForVersionLabel, "the node label %s is %q, and the Module's version is %q", label, wanted, version)
	v.desired = p.old != nil
	return v
}

func kernelIsUnknown(p *placement) *verdict {
	if p.Node.Kernel != "" {
		return nil
	}
	return because(keep, v1beta1.ReasonKernelUnknown, "the Node reports no kernel version")
}

// kernelIsNotMapped keeps what is loaded: a slip in a regexp must not unload a fleet.
func kernelIsNotMapped(p *placement) *verdict {
	var err error
	p.resolved, err = p.module.resolver.Resolve(p.Node.Kernel, p.Node.Labels)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mapping.ErrNoMatch):
		return because(keep, v1beta1.ReasonNoKernelMapping, "no mapping matches kernel %s", p.Node.Kernel)
	}
	return because(keep, v1beta1.ReasonInvalidImage, "for kernel %s, %v", p.Node.Kernel, err)
}

// dependencyIsNotLoaded holds back a first load only. From then on the worker keeps the order.
func dependencyIsNotLoaded(p *placement) *verdict {
	if p.planner.TrustLabels {
		return nil
	}
	for _, d := range p.module.dependencies {
		other := p.place(d.on)
		if d.on.mayLoad() && (other.action == unload || other.entry == nil) || !other.earned(d.label) && !p.isPresent() {
			return because(unload, v1beta1.ReasonWaitingForDependency, "Module %s is not loaded", d.on.ref)
		}
	}
	return nil
}
