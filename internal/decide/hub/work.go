package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// revisionAnnotation on a spoke's Module identifies its spec. It comes back in the feedback, and so dates that.
const revisionAnnotation = v1beta1.LabelPrefix + "hub-revision"

// manifest is a Module as a ManifestWork holds it.
type manifest struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		v1beta1.ModuleRef `json:",inline"`
		Labels            map[string]string `json:"labels"`
		Annotations       map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec v1beta1.ModuleSpec `json:"spec"`
}

// manifestOf returns an empty one if the work has none that can be read.
func manifestOf(work *ocm.ManifestWork) *manifest {
	held := &manifest{}
	if work == nil || len(work.Spec.Workload.Manifests) != 1 || json.Unmarshal(work.Spec.Workload.Manifests[0], held) != nil {
		return &manifest{}
	}
	return held
}

// Delivery is what is to happen for one cluster.
type Delivery struct {
	// Stored is its ManifestWork, or nil.
	Stored *ocm.ManifestWork
	// Write is what to create, or to put in its place. It is nil if nothing is to change.
	Write *ocm.ManifestWork
	// Delete is true if the cluster no longer matches.
	Delete bool
	// Err is for the caller to set if the write fails.
	Err error

	cluster *Cluster
	// obstacle says why the cluster does not get all of the latest spec.
	obstacle cause
	// partial is true if it gets all the rest: the obstacle is the image for a kernel that its Module's nodes may not run.
	partial bool
}

type cause struct{ reason, message string }

// Deliveries returns one for each selected cluster, and one for each other that has a work.
func (m *Module) Deliveries(works []*ocm.ManifestWork) []*Delivery {
	if m.Refusal != nil {
		return nil
	}
	source, stored := m.sourceHash(), map[string]*ocm.ManifestWork{}
	for _, work := range works {
		if work.Name == m.Name && work.Labels[hubapi.NameLabel] == m.Name {
			stored[work.Namespace] = work
		}
	}
	var deliveries []*Delivery
	for _, c := range m.clusters {
		deliveries = append(deliveries, m.deliver(c, stored[c.Name], source))
		delete(stored, c.Name)
	}
	for _, work := range stored {
		deliveries = append(deliveries, &Delivery{Stored: work, Delete: work.DeletionTimestamp == nil})
	}
	return deliveries
}

func (m *Module) deliver(c *Cluster, stored *ocm.ManifestWork, source string) *Delivery {
	d := &Delivery{cluster: c, Stored: stored}
	switch {
	case c.unreachable:
		d.obstacle = cause{hubapi.ReasonClusterUnreachable, "the hub has lost touch with it"}
	case c.DeletionTimestamp != nil, stored != nil && stored.DeletionTimestamp != nil:
		d.obstacle = cause{hubapi.ReasonWaitingForSpoke, "its ManagedCluster or its ManifestWork is being deleted"}
	case m.resolver != nil && len(c.kernels) == 0:
		d.obstacle = cause{hubapi.ReasonClaimMissing, "it has no claim " + hubapi.KernelsClaim + "; set the role Spoke there"}
	}
	if d.obstacle.reason != "" {
		return d
	}

	held := manifestOf(stored)
	var spec *v1beta1.ModuleSpec
	if spec, d.obstacle = m.specFor(c, &held.Spec); spec == nil {
		return d
	}
	d.partial = d.obstacle.reason != ""
	work := m.work(c, spec, source)
	if stored == nil || !metav1.IsControlledBy(stored, m) || mapping.Hash(held, stored.Spec.Configs) != mapping.Hash(manifestOf(work), work.Spec.Configs) {
		d.Write = work
	}
	return d
}

// specFor returns nil if the cluster has to keep what it has.
func (m *Module) specFor(c *Cluster, held *v1beta1.ModuleSpec) (_ *v1beta1.ModuleSpec, obstacle cause) {
	spec := m.spec.ModuleSpec.DeepCopy()
	spec.ImageRebuildTriggerGeneration = nil
	if spec.ModuleLoader == nil {
		return spec, obstacle
	}
	loader := &spec.ModuleLoader.Container
	loader.Build, loader.Sign, loader.ContainerImage, loader.KernelMappings = nil, nil, "", nil
	if m.resolver == nil {
		return spec, obstacle
	}

	for _, kernel := range c.kernels {
		mappings, missing := m.mappingsFor(kernel)
		loader.KernelMappings = append(loader.KernelMappings, mappings...)
		obstacle = cmp.Or(obstacle, missing)
		// A new kernel can wait for its image alone. One that is in use must not lose its mapping, nor get a new spec with the old image.
		if missing.reason != "" && held.ModuleLoader != nil &&
			slices.ContainsFunc(held.ModuleLoader.Container.KernelMappings, func(old v1beta1.KernelMapping) bool { return old.Literal == kernel }) {
			return nil, missing
		}
	}
	if len(loader.KernelMappings) == 0 { // which would mean the nodes' own tree
		return nil, cmp.Or(obstacle, cause{v1beta1.ReasonNoKernelMapping, "no mapping matches its kernels, " + statusmsg.JoinFirst(c.kernels, 3, ", ")})
	}
	return spec, obstacle
}

// mappingsFor returns all of a kernel's mappings or none, because a later one would win in place of one that is left out.
func (m *Module) mappingsFor(kernel string) (mappings []v1beta1.KernelMapping, missing cause) {
	for _, match := range m.resolver.Matches(kernel) {
		if match.Err != nil {
			return nil, cause{v1beta1.ReasonInvalidImage, fmt.Sprintf("for kernel %s, %v", kernel, match.Err)}
		}
		config := match.Config
		if want := m.wantOf[match]; want != nil {
			image := want.Recorded
			if image.Image == "" {
				return nil, cause{v1beta1.ReasonLimitExceeded, fmt.Sprintf("the clusters need more than %d images", maxImages)}
			}
			if image.State != v1beta1.ImageReady {
				return nil, cause{cmp.Or(image.State, v1beta1.ReasonCheckingImage), fmt.Sprintf("image %s for kernel %s: %s", image.Image, kernel, image.Message)}
			}
			config.ImageDigest = image.Digest
		}
		own := match.Mapping.DeepCopy()
		own.Literal, own.Regexp, own.ContainerImage, own.Build, own.Sign = kernel, "", config.Reference(), nil, nil
		mappings = append(mappings, *own)
	}
	return mappings, cause{}
}

// sourceHash identifies what users have written, and not the kernels that it is resolved for.
func (m *Module) sourceHash() string {
	spec := m.spec.ModuleSpec
	spec.Rollout = nil
	var dockerfiles []string
	for _, w := range m.Wants {
		dockerfiles = append(dockerfiles, w.Dockerfile)
	}
	return mapping.Hash(&spec, slices.Compact(slices.Sorted(slices.Values(dockerfiles))))
}

func (m *Module) syncs() bool {
	return m.Annotations[v1beta1.SyncStatusAnnotation] == "true"
}

func (m *Module) work(c *Cluster, spec *v1beta1.ModuleSpec, source string) *ocm.ManifestWork {
	labels := map[string]string{hubapi.NameLabel: m.Name}
	module := &manifest{TypeMeta: metav1.TypeMeta{APIVersion: v1beta1.GroupVersion.String(), Kind: v1beta1.KindModule}, Spec: *spec}
	module.Metadata.ModuleRef, module.Metadata.Labels = m.ref(), labels
	module.Metadata.Annotations = map[string]string{revisionAnnotation: mapping.Hash(spec), v1beta1.SourceAnnotation: source}
	for _, key := range []string{v1beta1.SyncStatusAnnotation, v1beta1.RetryAnnotation} {
		if value := m.Annotations[key]; value != "" {
			module.Metadata.Annotations[key] = value
		}
	}
	data, _ := json.Marshal(module)

	config := ocm.ManifestConfig{
		Resource:      ocm.Resource{Group: v1beta1.GroupVersion.Group, Resource: kube.Modules, Namespace: m.spec.SpokeNamespace, Name: m.Name},
		FeedbackRules: []ocm.FeedbackRule{{Type: "JSONPaths", Paths: feedbackPaths(m.syncs())}},
	}
	// A plain update would fight with the defaults of the spoke's CRD.
	config.UpdateStrategy.Type, config.UpdateStrategy.ServerSideApply.Force = "ServerSideApply", true

	owner := m.owner()
	work := &ocm.ManifestWork{TypeMeta: ocm.WorkType, ObjectMeta: metav1.ObjectMeta{
		Namespace: c.Name, Name: m.Name, Labels: labels,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name, UID: owner.UID, Controller: new(true)}},
	}}
	work.Spec.Workload.Manifests, work.Spec.Configs = []json.RawMessage{data}, []ocm.ManifestConfig{config}
	return work
}
