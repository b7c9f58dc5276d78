package fleet

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// Modules that are applied together get their verdicts one after another. A node that
// is given the first few costs all its writes again for the rest, so most nodes wait.
const (
	// arrivalPatience keeps a Module that gets no verdict from slowing the others.
	arrivalPatience = 10 * time.Second
	// specsDuringArrivals is enough for a small cluster, or a node that joins, not to wait.
	specsDuringArrivals = 8
)

// isArriving reports whether a Module is about to get its first verdict.
func isArriving(m *nodeplan.Module) bool {
	return m.DeletionTimestamp == nil && time.Since(m.CreationTimestamp.Time) < arrivalPatience &&
		meta.FindStatusCondition(m.Status.Conditions, v1beta1.ConditionAccepted) == nil
}

// withFewSpecs leaves all but a few of the plans that only write a spec to a later run.
func withFewSpecs(due []*nodeplan.NodePlan) []*nodeplan.NodePlan {
	specs := 0
	return slices.DeleteFunc(due, func(np *nodeplan.NodePlan) bool {
		if !np.ChangesConfig() || np.ChangesNode() || np.Disrupts() {
			return false
		}
		specs++
		return specs > specsDuringArrivals
	})
}
