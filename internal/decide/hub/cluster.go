package hub

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// This file has both ends of the ClusterClaim in which a spoke lists its nodes' kernels for the hub.

// Cluster is a ManagedCluster with what its status says.
type Cluster struct {
	*ocm.ManagedCluster
	kernels     []string
	unreachable bool
}

// kernelRelease matches what uname can print. The hub ignores anything else in a claim,
// because a kernel becomes a build argument, and Dockerfiles pass those to a shell.
var kernelRelease = regexp.MustCompile(`^[0-9][A-Za-z0-9._+~-]{0,63}$`)

// NewCluster reads a ManagedCluster's status.
func NewCluster(managed *ocm.ManagedCluster) *Cluster {
	c := &Cluster{ManagedCluster: managed}
	var status ocm.ClusterStatus
	_ = json.Unmarshal(managed.Status, &status) // a status that cannot be read counts as a missing claim
	if available := meta.FindStatusCondition(status.Conditions, ocm.ClusterAvailable); available != nil {
		c.unreachable = available.Status != metav1.ConditionTrue
	}
	for _, claim := range status.Claims {
		if claim.Name == hubapi.KernelsClaim {
			c.kernels = slices.Compact(slices.Sorted(strings.FieldsSeq(claim.Value)))
		}
	}
	c.kernels = slices.DeleteFunc(c.kernels, func(kernel string) bool { return !kernelRelease.MatchString(kernel) })
	// A mapping with the literal "6.1" also matches "6.1+", so it has to come after the mapping for "6.1+".
	slices.Reverse(c.kernels)
	return c
}

// Claim returns the value of a spoke's claim. If the kernels do not all fit in it, the rarest ones are left out.
func Claim(nodes []*nodeplan.Node) (value string, leftOut []string) {
	counts := map[string]int{}
	for _, node := range nodes {
		if node.Kernel != "" && node.Labels[corev1.LabelOSStable] != "windows" {
			counts[node.Kernel]++
		}
	}
	commonestFirst := func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }
	var kept []string
	size := -1 // the first kernel needs no separator
	for _, kernel := range slices.SortedFunc(maps.Keys(counts), commonestFirst) {
		size += len(kernel) + 1
		if size <= ocm.MaxClaim {
			kept = append(kept, kernel)
		} else {
			leftOut = append(leftOut, kernel)
		}
	}
	slices.Sort(kept)
	return strings.Join(kept, "\n"), leftOut
}
