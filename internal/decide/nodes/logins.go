package nodes

import "github.com/kernelmodules/kernel-modules/internal/decide/mapping"

// Logins says which registry logins a node's NodeModulesConfig should hold. The hook encrypts them.
type Logins struct {
	// ID identifies the node's key and the versions of the logins. It is empty if the node gets no logins.
	ID string
	// Keys are the PullSecretKeys of the Modules, the oldest Module first.
	Keys []string
}

// planLogins gives a node the logins of the Modules that select it. An entry alone is not enough, because a worker
// can cause one by reporting a Module as loaded.
func (np *NodePlan) planLogins() {
	if np.NMC == nil {
		return
	}
	if !np.report.thisBoot {
		// The key may be that of an earlier node with the same name.
		np.Logins.ID, _ = np.NMC.Logins()
		return
	}
	if np.NMC.Status.PublicKey == "" {
		return
	}
	var versions []string
	for _, m := range np.planner.modules {
		plan, version := np.modulePlans[m.ref], np.planner.LoginVersions[m.pullSecret]
		if version != "" && m.Spec != nil && plan.matching && plan.entry != nil {
			np.Logins.Keys, versions = append(np.Logins.Keys, m.pullSecret), append(versions, version)
		}
	}
	if len(versions) > 0 {
		np.Logins.ID = mapping.Hash(np.NMC.Status.PublicKey, versions)
	}
}

// ChangesLogins reports whether the logins in the NodeModulesConfig must be written.
func (np *NodePlan) ChangesLogins() bool {
	if np.NMC == nil {
		return false
	}
	stored, _ := np.NMC.Logins()
	return np.Logins.ID != stored
}
