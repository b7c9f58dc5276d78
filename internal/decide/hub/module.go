// Package hub decides what each cluster gets of a ManagedClusterModule, and what its status says. It does no I/O.
package hub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// maxImages keeps the status small.
const maxImages = 256

// Stored is a ManagedClusterModule whose spec is not decoded yet, so that one that cannot be does not hide the others.
type Stored struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              json.RawMessage                   `json:"spec"`
	Status            hubapi.ManagedClusterModuleStatus `json:"status"`
}

// Module is one ManagedClusterModule in one run.
type Module struct {
	*Stored
	// Refusal says why the spec is not acted on. The clusters then keep what they have.
	Refusal error
	// Wants are the images for its clusters' kernels. The caller keeps their Recorded up to date.
	Wants []*imageplan.Want

	spec     hubapi.ManagedClusterModuleSpec
	resolver *mapping.Resolver
	clusters []*Cluster
	wantOf   map[*mapping.Match]*imageplan.Want
}

// Cluster is a ManagedCluster with what its status says.
type Cluster struct {
	*ocm.ManagedCluster
	kernels     []string
	unreachable bool
}

// NewCluster reads a ManagedCluster's status.
func NewCluster(managed *ocm.ManagedCluster) *Cluster {
	c := &Cluster{ManagedCluster: managed}
	var status ocm.ClusterStatus
	_ = json.Unmarshal(managed.Status, &status) // what cannot be read is a missing claim
	if available := meta.FindStatusCondition(status.Conditions, ocm.ClusterAvailable); available != nil {
		c.unreachable = available.Status != metav1.ConditionTrue
	}
	for _, claim := range status.Claims {
		if claim.Name == hubapi.KernelsClaim {
			c.kernels = slices.Compact(slices.Sorted(strings.FieldsSeq(claim.Value)))
		}
	}
	c.kernels = slices.DeleteFunc(c.kernels, func(kernel string) bool { return !release.MatchString(kernel) })
	// The literal "6.1" also matches "6.1+", and so has to come after it.
	slices.Reverse(c.kernels)
	return c
}

// release is what uname can print. A spoke's claim becomes a build argument on the hub, and Dockerfiles pass those to a shell.
var release = regexp.MustCompile(`^[0-9][A-Za-z0-9._+~-]{0,63}$`)

// New judges a spec, and works out its clusters and its images. namespace is where the hub's Jobs run.
func New(stored *Stored, clusters []*Cluster, namespace string) *Module {
	m := &Module{Stored: stored, wantOf: map[*mapping.Match]*imageplan.Want{}}
	if err := json.Unmarshal(stored.Spec, &m.spec); err != nil {
		m.Refusal = fmt.Errorf("spec: %w", err)
		return m
	}
	m.restoreNulls()
	if m.Refusal = validate.ManagedClusterModule(m.Name, &m.spec, &m.spec).ToAggregate(); m.Refusal != nil {
		return m
	}
	for _, c := range clusters {
		if mapping.Selects(m.spec.Selector, c.Labels) {
			m.clusters = append(m.clusters, c)
		}
	}
	if loader := m.spec.ModuleSpec.ModuleLoader; loader != nil && len(loader.Container.KernelMappings) > 0 {
		m.resolver = mapping.NewResolver(m.ref(), &m.spec.ModuleSpec)
		m.findWants(namespace)
	}
	return m
}

// restoreNulls puts back the selectors' keys that kubectl apply has dropped, or they would select everything.
func (m *Module) restoreNulls() {
	var applied hubapi.ManagedClusterModule
	_ = json.Unmarshal([]byte(m.Annotations[corev1.LastAppliedConfigAnnotation]), &applied)
	restore := func(selector, written map[string]v1beta1.LabelValue) {
		for key, value := range written {
			if _, kept := selector[key]; selector != nil && !kept && value == "" {
				selector[key] = ""
			}
		}
	}
	restore(m.spec.Selector, applied.Spec.Selector)
	restore(m.spec.ModuleSpec.Selector, applied.Spec.ModuleSpec.Selector)
}

func (m *Module) ref() v1beta1.ModuleRef {
	return v1beta1.ModuleRef{Namespace: m.spec.SpokeNamespace, Name: m.Name}
}

func (m *Module) owner() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: hubapi.GroupVersion.String(), Kind: hubapi.KindManagedClusterModule, Name: m.Name, UID: m.UID}
}

func (m *Module) findWants(namespace string) {
	onHub := m.spec.ModuleSpec.DeepCopy()
	onHub.ModuleLoader.ServiceAccountName = "" // that one is the spokes'
	subject := &imageplan.Subject{Owner: m.owner(), Module: m.ref(), Namespace: namespace, Spec: onHub}

	byKey, keyOf := map[v1beta1.ImageKey]*imageplan.Want{}, map[*mapping.Match]v1beta1.ImageKey{}
	for _, c := range m.clusters {
		kernels := c.kernels
		if len(kernels) == 0 { // it may run any of them, and a digest that is forgotten could come back as another
			for _, image := range m.Status.Images {
				kernels = append(kernels, image.Kernel)
			}
		}
		for _, kernel := range kernels {
			for _, match := range m.resolver.Matches(kernel) {
				if _, seen := keyOf[match]; seen || match.Err != nil || match.Recipe == nil && strings.Contains(match.Config.ContainerImage, "@") {
					continue
				}
				own := *match
				if own.Recipe == nil { // it is only looked up, and again when the trigger changes
					own.Recipe = &mapping.Recipe{ID: mapping.Hash(onHub.ImageRebuildTriggerGeneration)}
				}
				keyOf[match] = own.Key(m.architecture(&own))
				byKey[keyOf[match]] = cmp.Or(byKey[keyOf[match]], &imageplan.Want{Subject: subject, Match: &own})
			}
		}
	}
	for _, image := range nodeplan.ImagesFor(slices.Collect(maps.Keys(byKey)), m.Status.Images, maxImages) {
		byKey[image.ImageKey].Recorded = image
		m.Wants = append(m.Wants, byKey[image.ImageKey])
	}
	for match, key := range keyOf {
		m.wantOf[match] = byKey[key]
	}
}

// architecture has to come from the spec, because a claim has only kernels.
func (m *Module) architecture(match *mapping.Match) string {
	const label = corev1.LabelArchStable
	return string(cmp.Or(match.NodeSelector[label], m.spec.ModuleSpec.Selector[label], ptr.Deref(match.Recipe.Build, v1beta1.Build{}).Selector[label], v1beta1.LabelValue(runtime.GOARCH)))
}

// Claim returns a spoke's claim for its nodes' kernels, and those that have no room in it: the rarest.
func Claim(nodes []*nodeplan.Node) (value string, leftOut []string) {
	counts := map[string]int{}
	for _, node := range nodes {
		if node.Kernel != "" && node.Labels[corev1.LabelOSStable] != "windows" {
			counts[node.Kernel]++
		}
	}
	var kept []string
	size := -1
	for _, kernel := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }) {
		if size += len(kernel) + 1; size <= ocm.MaxClaim {
			kept = append(kept, kernel)
		} else {
			leftOut = append(leftOut, kernel)
		}
	}
	slices.Sort(kept)
	return strings.Join(kept, "\n"), leftOut
}
