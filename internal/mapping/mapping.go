// Package mapping resolves a Module's kernel mappings for one node.
package mapping

import (
	"cmp"
	"errors"
	"regexp"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// ErrNoMatch means that no mapping matches the node.
var ErrNoMatch = errors.New("no kernel mapping matches")

// Resolver resolves the mappings of one Module. It is not safe for concurrent use.
type Resolver struct {
	module    v1beta1.ModuleRef
	container *v1beta1.ModuleLoaderContainerSpec
	// A fleet has many nodes and few kernels, so the work is done once for each kernel.
	byRelease map[string][]candidate
}

// candidate is a mapping that matches a kernel, and that a node's labels may still rule out.
type candidate struct {
	nodeSelector map[string]v1beta1.LabelValue
	config       v1beta1.ModuleConfig
	err          error
}

// NewResolver returns a Resolver for a Module's loader.
func NewResolver(module v1beta1.ModuleRef, container *v1beta1.ModuleLoaderContainerSpec) *Resolver {
	return &Resolver{module: module, container: container, byRelease: map[string][]candidate{}}
}

// Resolve returns the config for a node with this kernel release and these labels.
func (r *Resolver) Resolve(release string, labels map[string]string) (v1beta1.ModuleConfig, error) {
	candidates, known := r.byRelease[release]
	if !known {
		candidates = r.candidates(release)
		r.byRelease[release] = candidates
	}
	for i := range candidates {
		if c := &candidates[i]; Selects(c.nodeSelector, labels) {
			return c.config, c.err
		}
	}
	return v1beta1.ModuleConfig{}, ErrNoMatch
}

// Selects reports whether labels holds every label of selector.
func Selects(selector map[string]v1beta1.LabelValue, labels map[string]string) bool {
	for key, want := range selector {
		if have, ok := labels[key]; !ok || have != string(want) {
			return false
		}
	}
	return true
}

func (r *Resolver) candidates(release string) []candidate {
	if len(r.container.KernelMappings) == 0 {
		return []candidate{{config: r.merge(&v1beta1.KernelMapping{}, release)}}
	}
	var found []candidate
	for i := range r.container.KernelMappings {
		m := &r.container.KernelMappings[i]
		if !matches(m, release) {
			continue
		}
		c := candidate{nodeSelector: m.NodeSelector, config: r.merge(m, release)}
		c.config.ContainerImage, c.err = ExpandImage(cmp.Or(m.ContainerImage, r.container.ContainerImage), r.module, release)
		found = append(found, c)
	}
	return found
}

func matches(m *v1beta1.KernelMapping, release string) bool {
	kernel := v1beta1.KernelVersion(release)
	if m.Literal != "" {
		// A literal is often pasted from uname, with its "+".
		return m.Literal == kernel || m.Literal == release
	}
	matched, err := regexp.MatchString(m.Regexp, kernel)
	return err == nil && matched
}

// merge lays a mapping over the top level, the image aside.
func (r *Resolver) merge(m *v1beta1.KernelMapping, release string) v1beta1.ModuleConfig {
	top := r.container
	config := v1beta1.ModuleConfig{
		KernelVersion:          v1beta1.KernelVersion(release),
		ImagePullPolicy:        top.ImagePullPolicy,
		InTreeModulesToRemove:  inTree(top.InTreeModulesToRemove, top.InTreeModuleToRemove),
		BlacklistInTreeModules: top.BlacklistInTreeModules,
		UnloadPolicy:           top.UnloadPolicy,
		Modprobe:               top.Modprobe,
	}
	// The API server would add this default, and the stored entry would never equal the planned one.
	config.Modprobe.DirName = cmp.Or(top.Modprobe.DirName, v1beta1.DefaultDirName)
	if own := inTree(m.InTreeModulesToRemove, m.InTreeModuleToRemove); own != nil {
		config.InTreeModulesToRemove = own
	}
	if tls := cmp.Or(m.RegistryTLS, top.RegistryTLS); tls != nil {
		config.InsecurePull, config.InsecureSkipTLSVerify = tls.Insecure, tls.InsecureSkipTLSVerify
	}
	return config
}

func inTree(plural []string, singular string) []string {
	if singular != "" {
		return []string{singular}
	}
	return plural
}
