package lastapplied

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file knows where the selectors of a spec are. The API's own types cannot tell null from the empty string,
// so the annotation is decoded into these.

type selector map[string]*string

type managedClusterModuleSpec struct {
	Selector   selector   `json:"selector"`
	ModuleSpec moduleSpec `json:"moduleSpec"`
}

type policySpec struct {
	Selector selector `json:"selector"`
}

type moduleSpec struct {
	Selector     selector `json:"selector"`
	ModuleLoader struct {
		Container container `json:"container"`
	} `json:"moduleLoader"`
	Rollout struct {
		Drain struct {
			PodSelector struct {
				MatchLabels selector `json:"matchLabels"`
			} `json:"podSelector"`
		} `json:"drain"`
	} `json:"rollout"`
}

type container struct {
	Build          build           `json:"build"`
	KernelMappings []kernelMapping `json:"kernelMappings"`
}

type kernelMapping struct {
	kernels
	NodeSelector selector `json:"nodeSelector"`
	Build        build    `json:"build"`
}

type kernels struct {
	Literal string `json:"literal"`
	Regexp  string `json:"regexp"`
}

type build struct {
	Selector selector `json:"selector"`
}

// restorer goes through the selectors as they were written, and adds the missing keys to the stored ones.
type restorer struct {
	sawNull bool
	changed []Selector
}

func (r *restorer) moduleSpec(path string, written *moduleSpec, stored *v1beta1.ModuleSpec) {
	r.selector(path+"/selector", written.Selector, &stored.Selector)
	if stored.ModuleLoader != nil {
		r.container(path+"/moduleLoader/container", &written.ModuleLoader.Container, &stored.ModuleLoader.Container)
	}
	if stored.Rollout != nil && stored.Rollout.Drain != nil {
		matchLabels := written.Rollout.Drain.PodSelector.MatchLabels
		r.podSelector(path+"/rollout/drain/podSelector", matchLabels, stored.Rollout.Drain)
	}
}

// container pairs the mappings by their kernels, because a patch may have moved them since the apply.
// The mappings for the same kernels are paired in their order.
func (r *restorer) container(path string, written *container, stored *v1beta1.ModuleLoaderContainerSpec) {
	r.build(path, written.Build, stored.Build)
	unpaired := map[kernels][]kernelMapping{}
	for _, mapping := range written.KernelMappings {
		unpaired[mapping.kernels] = append(unpaired[mapping.kernels], mapping)
	}
	for i := range stored.KernelMappings {
		mapping := &stored.KernelMappings[i]
		key := kernels{Literal: mapping.Literal, Regexp: mapping.Regexp}
		candidates := unpaired[key]
		if len(candidates) == 0 {
			continue
		}
		unpaired[key] = candidates[1:]
		mappingPath := fmt.Sprint(path, "/kernelMappings/", i)
		r.selector(mappingPath+"/nodeSelector", candidates[0].NodeSelector, &mapping.NodeSelector)
		r.build(mappingPath, candidates[0].Build, mapping.Build)
	}
}

func (r *restorer) build(parentPath string, written build, stored *v1beta1.Build) {
	if stored != nil {
		r.selector(parentPath+"/build/selector", written.Selector, &stored.Selector)
	}
}

func (r *restorer) podSelector(path string, matchLabels selector, drain *v1beta1.Drain) {
	stored := ptr.Deref(drain.PodSelector, metav1.LabelSelector{})
	if addNulls(r, matchLabels, &stored.MatchLabels) {
		drain.PodSelector = &stored
		r.changed = append(r.changed, Selector{Path: path, Value: stored})
	}
}

func (r *restorer) selector(path string, written selector, stored *map[string]v1beta1.LabelValue) {
	if addNulls(r, written, stored) {
		r.changed = append(r.changed, Selector{Path: path, Value: *stored})
	}
}

// addNulls adds to stored the keys that were written without a value, and reports whether it lacked any.
func addNulls[Value ~string](r *restorer, written selector, stored *map[string]Value) bool {
	added := false
	for key, value := range written {
		if value != nil {
			continue
		}
		r.sawNull = true
		if _, kept := (*stored)[key]; kept {
			continue
		}
		if *stored == nil {
			*stored = map[string]Value{}
		}
		(*stored)[key] = ""
		added = true
	}
	return added
}
