package nodes

import (
	"errors"
	"fmt"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// decision is what the policy says about one Module on one node.
type decision struct {
	action action
	// matching and desired say whether the node counts in the status's nodesMatchingSelectorNumber and desiredNumber.
	matching, desired bool
	// reason and message say why a matching node does not get the latest spec.
	// For a node that does not match, only message is set.
	reason, message string
	// notice is shown in the status if nothing else is wrong with the node. It does not make the Module unready.
	notice cause
}

type action int

const (
	unload action = iota // the node should not have the module
	keep                 // the node's entry stays as it is, or stays absent
	load                 // the node should have the latest spec
)

// policy lists the rules in their order. The first rule that returns a decision wins.
// If none does, the node loads the latest spec. The two rules whose names are verbs also fill in p.latest.
func policy() []func(*modulePlan) *decision {
	return []func(*modulePlan) *decision{
		moduleIsDeleted,
		specIsUnknown,
		selectorDoesNotMatch,
		dependencyIsNotComing,
		taintIsNotTolerated,
		moduleHasNoLoader,
		versionLabelDiffers,
		kernelIsUnknown,
		chooseImage,
		waitForBuiltImage,
		dependencyIsNotLoaded,
	}
}

func (p *modulePlan) decide() decision {
	for _, rule := range policy() {
		if d := rule(p); d != nil {
			return *d
		}
	}
	return decision{action: load, matching: true, desired: true}
}

// notMatching returns the decision for a node that the Module is not meant for.
func notMatching(message string) *decision {
	return &decision{action: unload, message: message}
}

// because returns the decision for a node that matches, and cannot have the latest spec.
func because(a action, reason, format string, args ...any) *decision {
	return &decision{action: a, matching: true, reason: reason, message: fmt.Sprintf(format, args...)}
}

func moduleIsDeleted(p *modulePlan) *decision {
	if p.module.DeletionTimestamp == nil {
		return nil
	}
	return notMatching("the Module is being deleted")
}

func specIsUnknown(p *modulePlan) *decision {
	if p.module.Spec != nil {
		return nil
	}
	return &decision{action: keep, matching: p.stored != nil, desired: p.stored != nil}
}

func selectorDoesNotMatch(p *modulePlan) *decision {
	for label := range p.module.selector {
		// A node may still have the ready label of a deleted Module, but the plan is about to remove it.
		if IsReadyLabel(label) && !p.planner.Offline {
			return notMatching("the selector holds the ready label of a Module that does not exist")
		}
	}
	if label := mapping.MissingLabel(p.module.selector, p.Node.Labels); label != "" {
		return notMatching("the node lacks the label " + label + ", which the selector requires")
	}
	return nil
}

func dependencyIsNotComing(p *modulePlan) *decision {
	for _, d := range p.module.dependencies {
		if !p.willHave(d) {
			return notMatching("the selector holds a ready label that the node is not going to get")
		}
	}
	return nil
}

// willHave reports whether the node has, or is going to get, another Module's ready label.
// It goes by that Module's plan, because a reboot or an update takes the label away for a while.
func (p *modulePlan) willHave(d dependency) bool {
	if p.planner.Offline {
		return p.hasLabel(d.label, d.value)
	}
	other := p.planModule(d.on)
	labels := other.labels
	switch {
	case other.action == unload && !other.matching:
		return false
	case d.on.Spec == nil:
		return true // the other Module may be about to be accepted
	case !other.deserves(d.label):
		labels = other.eventualLabels()
	}
	value, found := labels[d.label]
	return found && value == d.value
}

func moduleHasNoLoader(p *modulePlan) *decision {
	if p.module.hasLoader() {
		return nil
	}
	return &decision{action: unload, matching: p.module.hasPlugin(), desired: p.module.hasPlugin()}
}

func versionLabelDiffers(p *modulePlan) *decision {
	version, label := p.module.Spec.Version(), p.module.ref.VersionLabel()
	requested, labelled := p.Node.Labels[label]
	switch {
	case version == "" || requested == version:
		return nil
	case !labelled:
		return because(unload, v1beta1.ReasonWaitingForVersionLabel, "set the node label %s=%s", label, version)
	}
	d := because(keep, v1beta1.ReasonWaitingForVersionLabel,
		"the node label %s is %q, and the Module's version is %q; change the label to upgrade the node",
		label, requested, version)
	d.desired = p.stored != nil
	return d
}

func kernelIsUnknown(p *modulePlan) *decision {
	if p.Node.Kernel != "" {
		return nil
	}
	return because(keep, v1beta1.ReasonKernelUnknown, "the Node reports no kernel version; check that its kubelet runs")
}

// chooseImage chooses the node's image from the Module's kernelMappings, and puts the result in p.latest.
// If no mapping matches, the node keeps what it has loaded. A mistake in a regexp must not unload a fleet.
func chooseImage(p *modulePlan) *decision {
	var err error
	p.latest, err = p.module.resolver.Resolve(p.Node.Kernel, p.Node.Labels)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mapping.ErrNoMatch):
		return because(keep, v1beta1.ReasonNoKernelMapping,
			"no mapping matches kernel %s; add one to the Module's kernelMappings", p.Node.Kernel)
	}
	return because(keep, v1beta1.ReasonInvalidImage, "for kernel %s, %v", p.Node.Kernel, err)
}

// dependencyIsNotLoaded holds back a first load until the dependencies are ready.
// After that, the worker loads the Modules in the right order by itself.
func dependencyIsNotLoaded(p *modulePlan) *decision {
	if p.planner.Offline {
		return nil
	}
	for _, d := range p.module.dependencies {
		other := p.planModule(d.on)
		hasNoEntry := d.on.mayHaveLoader() && (other.action == unload || other.entry == nil)
		delaysFirstLoad := !other.deserves(d.label) && !p.hasHadModule()
		if hasNoEntry || delaysFirstLoad {
			return because(unload, v1beta1.ReasonWaitingForDependency, "Module %s is not loaded", d.on.ref)
		}
	}
	return nil
}
