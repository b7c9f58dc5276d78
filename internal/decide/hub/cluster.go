package hub

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/distribution"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// This file has both ends of the ClusterClaims in which a spoke lists its nodes' kernels and distributions for the hub.

// Cluster is a ManagedCluster with what its status says.
type Cluster struct {
	*ocm.ManagedCluster
	// kernels has those that the cluster's nodes run, and also those in ahead.
	kernels []string
	// ahead has the kernels that are installed and not running. Their images never hold back a delivery.
	ahead []string
	// distributions has the distribution of some kernels, and under "" that of all others.
	distributions map[string]string
	unreachable   bool
}

// NewCluster reads a ManagedCluster's status.
func NewCluster(managed *ocm.ManagedCluster) *Cluster {
	c := &Cluster{ManagedCluster: managed}
	var status ocm.ClusterStatus
	_ = json.Unmarshal(managed.Status, &status) // a status that cannot be read counts as a missing claim
	if available := meta.FindStatusCondition(status.Conditions, ocm.ClusterAvailable); available != nil {
		c.unreachable = available.Status != metav1.ConditionTrue
	}
	for _, claim := range status.Claims {
		switch claim.Name {
		case hubapi.KernelsClaim:
			c.kernels = strings.Fields(claim.Value)
		case hubapi.NewerKernelsClaim:
			c.ahead = strings.Fields(claim.Value)
		case hubapi.DistributionsClaim:
			c.distributions = readDistributions(claim.Value)
		}
	}
	c.ahead = slices.DeleteFunc(c.ahead, func(kernel string) bool { return slices.Contains(c.kernels, kernel) })
	if len(c.kernels) > 0 {
		c.kernels = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.kernels, c.ahead))))
	}
	// A kernel becomes a build argument, and Dockerfiles pass those to a shell.
	c.kernels = slices.DeleteFunc(c.kernels, func(kernel string) bool {
		return !imageplan.KernelRelease.MatchString(kernel)
	})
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

// AfterReboot returns each node once for each kernel that it has installed and that no node runs, as if it ran that.
func AfterReboot(nodes []*nodeplan.Node) []*nodeplan.Node {
	isRunning := map[string]bool{}
	for _, node := range nodes {
		isRunning[node.Kernel] = true
	}
	var rebooted []*nodeplan.Node
	for _, node := range nodes {
		for _, kernel := range node.NewerKernels {
			if !isRunning[kernel] {
				rebooted = append(rebooted, &nodeplan.Node{Kernel: kernel, Platform: node.Platform})
			}
		}
	}
	return rebooted
}

// DistributionsClaim returns the value of a spoke's other claim. If the nodes that run one kernel differ in their
// distribution, that of most counts.
func DistributionsClaim(nodes []*nodeplan.Node) string {
	byKernel := map[string][]*nodeplan.Node{}
	for _, node := range nodes {
		byKernel[node.Kernel] = append(byKernel[node.Kernel], node)
	}
	lines := []string{nodeplan.CommonestDistribution(nodes)}
	for _, kernel := range slices.Sorted(maps.Keys(byKernel)) {
		name := nodeplan.CommonestDistribution(byKernel[kernel])
		if name != "" && name != lines[0] && imageplan.KernelRelease.MatchString(kernel) {
			lines = append(lines, kernel+" "+name)
		}
	}
	if len(strings.Join(lines, "\n")) > ocm.MaxClaim {
		lines[0] = "unknown" // It would otherwise apply to the kernels that are left out.
	}
	for len(strings.Join(lines, "\n")) > ocm.MaxClaim {
		lines = lines[:len(lines)-1]
	}
	return strings.Join(lines, "\n")
}

func readDistributions(claim string) map[string]string {
	usual, others, _ := strings.Cut(claim, "\n")
	distributions := map[string]string{}
	for line := range strings.Lines(others) {
		kernel, name, _ := strings.Cut(line, " ")
		distributions[kernel] = distribution.Of(name)
	}
	distributions[""] = distribution.Of(usual)
	return distributions
}

// system is a kernel and its distribution, which is "" if a spoke does not report it.
type system struct{ kernel, distribution string }

func (c *Cluster) systemOf(kernel string) system {
	return system{kernel, cmp.Or(c.distributions[kernel], c.distributions[""])}
}
