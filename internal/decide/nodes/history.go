package nodes

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file finds the revision that a node is still on. An entry does not name
// its revision, or every edit would have to be written to every node.

const maxOlderRevisions = 32

type olderRevision struct {
	Revision
	resolver *mapping.Resolver
}

func (m *module) history() []olderRevision {
	if m.older == nil && m.History != nil {
		m.older = []olderRevision{}
		for _, r := range m.History() {
			if r.Spec.ModuleLoader != nil {
				m.older = append(m.older, olderRevision{r, mapping.NewResolver(m.ref, r.Spec)})
			}
		}
	}
	return m.older
}

// revisionOf returns the newest older revision of a version or, within the latest version,
// the newest that gives a config. It is nil if the latest spec gives that config, or none does.
func (p *placement) revisionOf(version string, config *v1beta1.ModuleConfig) *olderRevision {
	gives := func(resolver *mapping.Resolver) bool {
		resolved, err := resolver.Resolve(config.KernelVersion, p.Node.Labels)
		resolved.ImageDigest = config.ImageDigest
		return err == nil && same(&resolved, config)
	}
	otherVersion := version != p.module.Spec.Version()
	if p.module.resolver == nil || !otherVersion && gives(p.module.resolver) {
		return nil
	}
	history := p.module.history()
	for i := range history {
		if r := &history[i]; r.Spec.Version() == version && (otherVersion || gives(r.resolver)) {
			return r
		}
	}
	return nil
}

// olderConfig returns what the stored entry's revision gives for the node's new kernel, or nil.
func (p *placement) olderConfig() *v1beta1.ModuleConfig {
	if p.old == nil {
		return nil
	}
	if r := p.revisionOf(p.old.Version, &p.old.Config); r != nil {
		// Only the latest spec is built. A node that a label holds on its version can but hope that the image is there.
		if match := r.resolver.Match(p.Node.Kernel, p.Node.Labels); match.Err == nil && (match.Recipe == nil || p.old.Version != p.module.Spec.Version()) {
			return new(match.Config)
		}
	}
	return nil
}

// olderRevisions returns those that the nodes have in their entries or in their kernels.
func olderRevisions(placements []*placement) []v1beta1.OlderRevision {
	var inUse []v1beta1.OlderRevision
	for _, p := range placements {
		add := func(version string, config *v1beta1.ModuleConfig) {
			older := v1beta1.OlderRevision{Version: version}
			if r := p.revisionOf(version, config); r != nil {
				older.Name = r.Name
			} else if version == p.module.Spec.Version() || version == "" || len(validation.IsValidLabelValue(version)) > 0 {
				return
			}
			if !slices.Contains(inUse, older) {
				inUse = append(inUse, older)
			}
		}
		if p.entry == nil || p.module.resolver == nil {
			continue
		}
		if p.action != load || p.entry.Next != nil {
			add(p.entry.Version, &p.entry.Config)
		}
		if p.loaded != nil && !same(&p.loaded.Config, &p.entry.Config) {
			add(p.loaded.Version, &p.loaded.Config)
		}
	}
	slices.SortFunc(inUse, func(a, b v1beta1.OlderRevision) int {
		return cmp.Or(strings.Compare(a.Version, b.Version), strings.Compare(a.Name, b.Name))
	})
	return inUse[:min(len(inUse), maxOlderRevisions)]
}
