// Package nodes decides what each node should load, which labels it should have, and what each Module's status says.
// Its inputs are the Modules, the Nodes, and the workers' reports in the NodeModulesConfigs.
//
// Planner.Node plans one node. For each Module, it makes a modulePlan in these steps:
//
//  1. rules.go decides whether the node should load the latest spec, keep what it has, or unload.
//     Some of its rules are in dependencies.go, taints.go, denied.go, versions.go and images.go.
//  2. entry.go makes the Module's entry in the node's NodeModulesConfig. That decides which image the node gets.
//     If the node has nothing loaded, afresh.go chooses a revision that works, and trial.go lets few nodes go first.
//     If the node should not have the module, removal.go decides how long it keeps its entry.
//  3. start.go decides whether the node may start to replace or unload a module, and update.go takes it through that.
//     If that needs a reboot, reboot.go asks for one.
//  4. moduleplan.go and plugins.go decide which ready labels the node deserves.
//  5. otherkernels.go adds what the node needs for its next boot, and rebootsafety.go says whether that is in place.
//
// It also gives the node its KernelModulePolicies (policies.go) and its registry logins (logins.go).
//
// Planner.Statuses then sums up the plans of all nodes. It also gives out the slots of the budgets (budget.go).
// The API calls a slot a "place", and a node's update a "turn".
//
// An NMC is a node's NodeModulesConfig. An entry's config is a v1beta1.ModuleConfig: the image to load, and the
// arguments for modprobe. That type is not the ModuleConfig resource in which Deckhouse keeps settings.
//
// Two runs of the hook can overlap, because addon-operator runs it both before Helm and in a queue of its own.
// So a run may act on a plan that a faster run has made outdated, and each write has to be safe against that.
package nodes
