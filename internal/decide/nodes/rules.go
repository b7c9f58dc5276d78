package nodes

import (
	"errors"
	"fmt"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// decision is what the rules say about one Module on one node.
type decision struct {
	action action
	// matching and desired say whether the node counts in the status's nodesMatchingSelectorNumber and desiredNumber.
	matching, desired bool
	// reason and message say why a matching node does not get the latest spec.
	// For a node that does not match, only message is set.
	reason, message string
	// notice is shown in the status if nothing else is wrong with the node. It does not make the Module unready.
	notice cause
	// pace says when a node that has the module may lose it. It is set only if action is unload.
	pace pace
	// base is the dependency that is leaving the node, and takes this Module with it. It goes with the pace withBase.
	base *modulePlan
}

type action int

const (
	unload action = iota // the node should not have the module
	keep                 // the node's entry stays as it is, or stays absent
	load                 // the node should have the latest spec, or the version that its label names
)

// rules lists the rules in their order. The first rule that returns a decision wins.
// If none does, the node loads the latest spec. The rules whose names are verbs also fill in p.version and p.latest.
func rules() []func(*modulePlan) *decision {
	return []func(*modulePlan) *decision{
		moduleIsDeleted,
		specIsUnknown,
		selectorDoesNotMatch,
		dependencyIsLeaving,
		dependencyIsNotComing,
		taintIsNotTolerated,
		moduleHasNoLoader,
		loadIsDenied,
		followVersionLabel,
		kernelIsUnknown,
		chooseImage,
		latestIsDenied,
		waitForBuiltImage,
		dependencyIsNotLoaded,
	}
}

func (p *modulePlan) decide() decision {
	for _, rule := range rules() {
		if d := rule(p); d != nil {
			return *d
		}
	}
	return decision{action: load, matching: true, desired: true}
}

// notMatching returns the decision for a node that the Module is not meant for.
func notMatching(message string) *decision {
	return &decision{action: unload, pace: afterDelay, message: message}
}

// because returns the decision for a node that matches, and cannot have the latest spec.
func because(a action, reason, format string, args ...any) *decision {
	return &decision{action: a, matching: true, reason: reason, message: fmt.Sprintf(format, args...)}
}

func moduleIsDeleted(p *modulePlan) *decision {
	if p.module.DeletionTimestamp == nil {
		return nil
	}
	return &decision{action: unload, message: "the Module is being deleted"}
}

func specIsUnknown(p *modulePlan) *decision {
	if p.module.Spec != nil {
		return nil
	}
	return &decision{action: keep, matching: p.stored != nil, desired: p.stored != nil}
}

func selectorDoesNotMatch(p *modulePlan) *decision {
	selector, unknown := p.module.selector, ""
	for label := range selector {
		// A node may still have the ready label of a deleted Module, but the plan is about to remove it.
		if IsReadyLabel(label) && !p.planner.Offline {
			unknown = max(unknown, label)
		}
	}
	if unknown != "" {
		selector = WithoutReadyLabels(selector)
	}
	if label := mapping.MissingLabel(selector, p.Node.Labels); label != "" {
		return notMatching("the node lacks the label " + label + ", which the selector requires")
	}
	if unknown != "" {
		return p.withoutDependency(unknown)
	}
	return nil
}

func moduleHasNoLoader(p *modulePlan) *decision {
	if p.module.hasLoader() {
		return nil
	}
	return &decision{action: unload, matching: p.module.hasPlugin(), desired: p.module.hasPlugin()}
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
	if p.isOnOlderVersion() {
		return p.chooseOlderVersion()
	}
	match := p.module.resolver.Match(p.Node.Kernel, p.Node.Labels)
	p.latest = match.ConfigOn(p.Node.Platform)
	if match.Err == nil {
		return nil
	}
	why := whyUnmapped(p.Node.Kernel, match.Err)
	return because(keep, why.reason, "%s", why.message)
}

func whyUnmapped(release string, err error) cause {
	if errors.Is(err, mapping.ErrNoMatch) {
		return cause{v1beta1.ReasonNoKernelMapping,
			"no mapping matches kernel " + release + "; add one to the Module's kernelMappings"}
	}
	return cause{v1beta1.ReasonInvalidImage, "for kernel " + release + ", " + err.Error()}
}
