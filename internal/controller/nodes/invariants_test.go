package nodes_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// This file checks the invariants. Each check runs under the world's lock, at the step that could break it.

func (w *world) require(holds bool, format string, args ...any) {
	if !holds {
		w.violations = append(w.violations, fmt.Sprintf(format, args...))
		w.tell("VIOLATION: "+format, args...)
	}
}

func isLabelled(node *corev1.Node, ref v1beta1.ModuleRef) bool {
	_, labelled := node.Labels[ref.ReadyLabel()]
	return labelled
}

func hasOurCordon(node *corev1.Node) bool {
	_, ours := node.Annotations[v1beta1.CordonAnnotation]
	return ours && node.Spec.Unschedulable
}

// nodesWhere names the nodes that meet a condition, apart from those that are down, or that the user paces by label.
func (w *world) nodesWhere(condition func(*machine) bool) []string {
	var names []string
	for name, m := range w.machines {
		if !m.isDown() && !m.relabelled && condition(m) {
			names = append(names, name)
		}
	}
	return names
}

// checkBudget checks that, whatever the cause, no more nodes than a Module's budget are losing or replacing it.
func (w *world) checkBudget(manifest *v1beta1.Module) {
	losing := w.nodesWhere(func(m *machine) bool { return m.losing[manifest.Name] })
	budget := manifest.Spec.Rollout.MaxUnavailable.IntValue()
	w.require(len(losing) <= budget, "the budget of %s is %d, and %v are losing it", manifest.Name, budget, losing)
}

// checkCordons checks that the drains of several Modules do not add up on the nodes that have them all.
func (w *world) checkCordons() {
	budget := 0
	var draining []v1beta1.ModuleRef
	for _, manifest := range w.manifests {
		if manifest.Spec.Rollout.Drain != nil {
			budget = max(budget, manifest.Spec.Rollout.MaxUnavailable.IntValue())
			draining = append(draining, manifest.Ref())
		}
	}
	cordoned := w.nodesWhere(func(m *machine) bool {
		lacks := func(ref v1beta1.ModuleRef) bool { return !m.announced[ref.Name] || m.image(ref.Name) == "" }
		return hasOurCordon(w.nodes[m.name]) && !m.wasDown && !slices.ContainsFunc(draining, lacks)
	})
	w.require(len(cordoned) <= budget, "the largest budget of a drain is %d, and %v are cordoned", budget, cordoned)
}

// forgetFinishedLosses stops counting a Module that has left the node or is left to its next boot,
// and a dependant that has failed to come back.
func (m *machine) forgetFinishedLosses() {
	config := m.configs[m.name]
	if config == nil {
		return
	}
	maps.DeleteFunc(m.losing, func(name string, _ bool) bool {
		ref := v1beta1.ModuleRef{Namespace: base.Namespace, Name: name}
		hasFailed := slices.ContainsFunc(config.Status.Pending, func(p v1beta1.PendingModule) bool {
			return p.ModuleRef == ref && slices.Contains(nodeplan.Failures, p.Reason)
		})
		goesAtBoot := slices.ContainsFunc(config.Status.Pending, func(p v1beta1.PendingModule) bool {
			return p.Reason == v1beta1.ReasonRebootRequired && p.Fingerprint == ""
		})
		if config.Spec.Find(ref) == nil {
			return m.image(name) == "" || goesAtBoot
		}
		return m.image(name) == "" && ref == dependant && hasFailed
	})
}

func (w *world) checkNodeWrite(before, after *corev1.Node) {
	m := w.machines[after.Name]
	var keys []string
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(after.Labels)), maps.Keys(after.Annotations)) {
		keys = append(keys, strings.TrimPrefix(key, v1beta1.LabelPrefix))
	}
	slices.Sort(keys)
	w.tell("%s has cordon %t, %v", m.name, after.Spec.Unschedulable, keys)
	w.require(!m.adminCordon || after.Spec.Unschedulable, "%s lost its administrator's cordon", m.name)
	if !hasOurCordon(after) {
		m.wasDown = m.isDown()
	} else if !hasOurCordon(before) {
		w.checkCordons()
	}
	for _, manifest := range w.manifests {
		m.checkLabel(manifest, before, after)
	}
	if hasRebootAnnotation(after) && !hasRebootAnnotation(before) {
		m.checkRebootRequest()
	}
}

// noteRebootRequest does nothing if m is nil.
func (m *machine) noteRebootRequest(before *v1beta1.NodeModulesConfigSpec, entry *v1beta1.NodeModuleSpec) {
	if m != nil && before.Find(entry.ModuleRef).Step() == "" && entry.Step() == v1beta1.StepRebootRequested {
		m.atRequest = before
	}
}

// checkRebootRequest checks that reboots stay within the budget of every Module that the nodes have.
func (m *machine) checkRebootRequest() {
	for name, module := range m.modules {
		var rebooting []string
		for node, config := range m.configs {
			isRebooting := slices.ContainsFunc(config.Spec.Modules, func(e v1beta1.NodeModuleSpec) bool {
				return e.Step() == v1beta1.StepRebootRequested || e.Step() == v1beta1.StepRebooting
			})
			other := m.machines[node]
			if isRebooting && other != nil && other.atRequest.Find(module.Ref()) != nil {
				rebooting = append(rebooting, node)
			}
		}
		m.require(len(rebooting) <= module.budget(), "%v reboot together, and all have %s", rebooting, name)
	}
}

func (m *machine) checkLabel(manifest *v1beta1.Module, before, after *corev1.Node) {
	ref := manifest.Ref()
	had, has := isLabelled(before, ref), isLabelled(after, ref)
	m.require(had || !has || m.image(ref.Name) != "", "%s got the ready label of %s without the module", m.name, ref)
	switch {
	case had && !has && m.announced[ref.Name]:
		m.losing[ref.Name] = !m.isDown()
		m.checkBudget(manifest)
	case has:
		delete(m.losing, ref.Name)
	}
	key := v1beta1.LabelPrefix + ref.Namespace + "." + ref.Name + ".announced"
	if has && after.Annotations[key] != before.Annotations[key] {
		m.announced[ref.Name] = true
	}
}

func (m *machine) checkUnload(name string) {
	node := m.nodes[m.name]
	if node == nil || m.hasPanicked {
		return
	}
	m.tell("%s unloads %s %s", m.name, name, m.image(name))
	ref := v1beta1.ModuleRef{Namespace: base.Namespace, Name: name}
	m.require(!isLabelled(node, ref) || !m.announced[name], "%s unloads %s under its ready label", m.name, name)
	m.require(ref != base || m.image(dependant.Name) == "", "%s unloads the base under its dependant", m.name)
	if config := m.configs[m.name]; config != nil && ref != dependant {
		entry := config.Spec.Find(ref)
		isDoomed := entry != nil && strings.Contains(entry.Config.ContainerImage, "missing")
		m.require(!isDoomed, "%s unloads %s without a replacement", m.name, name)
	}
}

// checkSpecWrite checks that a node that loads afresh gets no image that the run has known to be bad.
// Every Module keeps its first revision, which is good.
func (c *connection) checkSpecWrite(config *v1beta1.NodeModulesConfig) {
	var before v1beta1.NodeModulesConfigSpec
	if old := c.configs[config.Name]; old != nil {
		before = old.Spec
	}
	c.tell("%s is asked for %s", config.Name, describe(&config.Spec))
	m := c.machines[config.Name]
	for i := range config.Spec.Modules {
		entry := &config.Spec.Modules[i]
		m.noteRebootRequest(&before, entry)
		old := before.Find(entry.ModuleRef).OnKernel(entry.Config.KernelVersion)
		isNew := old == nil || old.StageOnly || !old.Config.LoadsSame(&entry.Config)
		loadsAfresh := m != nil && m.image(entry.Name) == "" && !entry.StageOnly && entry.Turn == nil
		if !isNew || !loadsAfresh || len(entry.Failed) > 0 || c.read[entry.Name] == nil {
			continue
		}
		image := strings.TrimSuffix(entry.Config.ContainerImage, entry.Config.KernelVersion)
		isNamedByLabel := entry.Version != "" && entry.Version != c.read[entry.Name].Spec.Version()
		c.require(!c.read[entry.Name].knownBad[image] || isNamedByLabel,
			"%s is told to load %s, which is known to fail", config.Name, image)
	}
}

func describe(spec *v1beta1.NodeModulesConfigSpec) string {
	var parts []string
	for _, e := range spec.Modules {
		parts = append(parts, fmt.Sprintf("[%s %s %s next=%t step=%q held=%q stageOnly=%t unselected=%t failed=%d]",
			e.Name, e.Config.ContainerImage, e.Version, e.Next != nil, e.Step(), e.Held, e.StageOnly,
			e.UnselectedSince != nil, len(e.Failed)))
	}
	for _, unloading := range spec.Unloading {
		parts = append(parts, "[unloading "+unloading.Name+"]")
	}
	return fmt.Sprint(parts, " keep ", spec.Keep)
}

// checkCrash checks that no more nodes than the budget try an image that no node has survived.
// With version labels, the strategy OnReboot or loadAtBoot, the user chooses how many nodes load it together.
func (m *machine) checkCrash(name, image string) {
	m.tell("%s panics with %s", m.name, image)
	module := m.modules[name]
	if module == nil || module.Spec.Version() != "" || m.usesOnReboot || !strings.HasPrefix(image, module.image()) {
		return
	}
	// A swap that began before the user asked again belongs to the earlier attempt.
	if config := m.configs[m.name]; config != nil {
		entry := config.Spec.Find(module.Ref())
		if entry.Step() == v1beta1.StepSwapping && entry.Turn.Since.Time.Before(m.lastAsked) {
			return
		}
	}
	if m.crashed[image] == nil {
		m.crashed[image] = map[string]bool{}
	}
	m.crashed[image][m.name] = true
	// A node that stops matching loses its entry, so its worker never reports the crash.
	maps.DeleteFunc(m.crashed[image], func(node string, _ bool) bool { return m.machines[node].wasUnselected })
	m.require(len(m.crashed[image]) <= module.budget(), "%s has crashed %v", image, m.crashed[image])
}

// forgetCrashes is for a node that is no longer going to report why it went down.
func (m *machine) forgetCrashes() {
	for _, nodes := range m.crashed {
		delete(nodes, m.name)
	}
}

func (w *world) checkStatus(m *simulated) {
	status, rollout := &m.Status, m.Status.Rollout
	w.tell("%s has slots %v, trials %v, early %v, halt %v",
		m.Name, rollout.Places, rollout.Trials, rollout.EarlyUnloads, rollout.Halt)
	explained := status.ModuleLoader.AvailableNumber
	for _, group := range status.NotReady {
		explained += group.Count
	}
	w.require(explained >= status.ModuleLoader.NodesMatchingSelectorNumber, "a node is not ready, and has no reason")
	w.require(len(rollout.Places) <= m.budget(), "%d slots are taken", len(rollout.Places))
	cannotLoad := strings.HasPrefix(m.image(), "broken") || strings.HasPrefix(m.image(), "panic")
	if rollout.Halt != nil && cannotLoad {
		m.knownBad[m.image()] = true
	}
}

func (w *world) checkDeletion(module *nodeplan.Module) {
	w.tell("%s is gone", module.Name)
	for name, node := range w.nodes {
		isInService := isLabelled(node, module.Ref()) && w.machines[name].announced[module.Name]
		w.require(!isInService, "%s is gone while %s is ready for it", module.Name, name)
	}
}

// whyNotLoaded says which node does not have an image of a Module, or is not in service. If all are, it returns "".
func (w *world) whyNotLoaded(ref v1beta1.ModuleRef, image string) string {
	for name, m := range w.machines {
		node := w.nodes[name]
		switch {
		case m.image(ref.Name) != image+m.kernel.Boot().Release:
			return name + " runs " + ref.Name + " " + m.image(ref.Name)
		case !isLabelled(node, ref) || len(node.Annotations) != len(w.modules) || hasOurCordon(node):
			return fmt.Sprint(name, " has ", node.Labels, node.Annotations, node.Spec.Unschedulable)
		}
	}
	return ""
}

// whyNotConverged says why the cluster has not settled on the latest specs yet, or returns "".
func (w *world) whyNotConverged() string {
	for _, m := range w.modules {
		if why := w.whyNotLoaded(m.Ref(), m.image()); why != "" {
			return why
		}
		status := &m.Status
		progress := meta.FindStatusCondition(status.Conditions, v1beta1.ConditionProgressing)
		isReady := meta.IsStatusConditionTrue(status.Conditions, v1beta1.ConditionReady)
		if !isReady || progress.Reason != v1beta1.ReasonComplete || len(w.configs) != len(w.nodes) {
			return fmt.Sprintf("the status of %s is %+v", m.Name, status)
		}
		leftOver := len(status.OlderRevisions) + len(status.Rollout.Trials)
		if int(status.Rollout.UpdatedNumber) != len(w.nodes) || leftOver > 0 {
			return fmt.Sprintf("the rollout of %s is %+v", m.Name, status.Rollout)
		}
	}
	return ""
}
