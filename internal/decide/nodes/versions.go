package nodes

import (
	"fmt"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file has the rules for a Module that has a version. The user then chooses each node's version with a label.

// followVersionLabel is one of the rules. It puts the version that the node's label names in p.version.
func followVersionLabel(p *modulePlan) *decision {
	version, label := p.module.Spec.Version(), p.module.ref.VersionLabel()
	requested, labelled := p.Node.Labels[label]
	switch {
	case version == "":
	case !labelled:
		d := because(unload, v1beta1.ReasonWaitingForVersionLabel, "set the node label %s=%s", label, version)
		d.pace = withoutSlot
		return d
	default:
		p.version = requested
	}
	return nil
}

// chooseOlderVersion puts in p.latest the config of the version that the node's label names.
// If no revision of that version is kept, or none has an image for the node, the node keeps what it has.
func (p *modulePlan) chooseOlderVersion() *decision {
	config := p.configOfVersion()
	if config == nil {
		why := p.waitingForVersionLabel()
		return &decision{
			action: keep, matching: true, desired: p.stored != nil, reason: why.reason, message: why.message,
		}
	}
	p.latest = *config
	p.latest.UnloadPolicy = p.module.unloadPolicy()
	return nil
}

// configOfVersion prefers the config that the node has, so that a node that is held on a version never reloads.
func (p *modulePlan) configOfVersion() *v1beta1.ModuleConfig {
	hasEntry := p.stored != nil && p.stored.Version == p.version && !p.changedKernel()
	switch {
	case p.loaded != nil && p.loaded.Version == p.version:
		return &p.loaded.Config
	case hasEntry:
		return &p.stored.Config
	}
	var failed *v1beta1.ModuleConfig
	for _, r := range p.module.history() {
		if r.Spec.Version() != p.version {
			continue
		}
		config := p.configFrom(r.resolver, p.version)
		if config != nil && !p.module.hasFailed(r.loader) {
			return config
		}
		if failed == nil {
			failed = config
		}
	}
	return failed
}

func (p *modulePlan) waitingForVersionLabel() cause {
	if !p.isOnOlderVersion() {
		return cause{}
	}
	const message = "the node label %s is %q, and the Module's version is %q; change the label to upgrade the node"
	return cause{v1beta1.ReasonWaitingForVersionLabel,
		fmt.Sprintf(message, p.module.ref.VersionLabel(), p.version, p.module.Spec.Version())}
}

// followsVersionLabel reports whether the user has moved the node to another version with its version label.
// The user then sets the pace and deals with failures, so neither the budget nor a halt applies.
func (p *modulePlan) followsVersionLabel() bool {
	if p.loaded == nil {
		return p.stored != nil && p.stored.Version != p.version
	}
	if p.loaded.Version == p.version {
		return false
	}
	storesVersion := p.stored != nil && p.stored.Version == p.version
	onlyVersionChanged := storesVersion && loadsSame(&p.stored.Config, &p.loaded.Config)
	return !onlyVersionChanged
}
