package nodes_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// This file has what the user and the rest of the world do to the simulated cluster.

// disturb makes one thing happen.
func (w *world) disturb(d *dice, step int) {
	machines := w.sortedMachines()
	m := machines[d.below(len(machines))]
	name := w.manifests[d.below(len(w.manifests))].Name
	events := slices.Concat(w.moduleEvents(d, name, step), w.fleetEvents(d), m.events(d, name))
	if w.manifests[0].Spec.Version() != "" {
		relabel := func() { m.setVersionLabel(w.lockedVersion(d)) }
		events = append(events, relabel, relabel, relabel, relabel, func() { m.setVersionLabel("") })
	}
	events[d.below(len(events))]()
}

func (w *world) moduleEvents(d *dice, name string, step int) []func() {
	image := func(kind string) func() {
		return func() { w.setImage(name, fmt.Sprintf("%s:%s%d-", kind, name, d.below(3))) }
	}
	return []func(){
		image("good"), image("good"), image("broken"), image("missing"), image("slow"), image("panic"), image("alien"),
		func() { w.editRollout(name, "pauses or resumes", func(r *v1beta1.Rollout) { r.Paused = d.oneIn(3) }) },
		func() { w.retry(name, step) },
		func() {
			strategy := []v1beta1.RolloutStrategy{v1beta1.RolloutOnReboot, "", ""}[d.below(3)]
			w.editRollout(name, "sets the strategy "+string(strategy), func(r *v1beta1.Rollout) {
				r.Strategy, w.usesOnReboot = strategy, w.usesOnReboot || strategy != ""
			})
		},
		func() { w.setSelector(name, d.oneIn(2)) },
		func() {
			if d.oneIn(2) {
				w.deleteModule(name)
			}
		},
		w.createMissingModules,
		func() { w.applyPolicy("{deny: [" + name + "]}") },
		w.deletePolicy,
	}
}

func (w *world) fleetEvents(d *dice) []func() {
	join := func() { w.addMachine() }
	return []func(){
		join, join,
		func() {
			selected := d.oneIn(2)
			for _, m := range w.sortedMachines() {
				m.setSelected(selected)
			}
		},
	}
}

func (m *machine) events(d *dice, name string) []func() {
	return []func(){
		func() { m.boot("") },
		func() { m.boot(fmt.Sprint("6.", 1+d.below(2))) },
		func() { m.install("6.2") },
		func() { m.install("6.2") },
		m.goDown, m.comeBack, m.comeBack, m.toggleAdminCordon, m.deleteNode, m.deleteConfig,
		func() { m.hold(name, true) },
		func() { m.hold(name, false) },
		func() { m.setSelected(d.oneIn(2)) },
		func() { m.locked(func() { m.blocksEviction, m.hidesBudget = true, d.oneIn(2) }) },
		func() { m.changeNode("has a heartbeat", func(*corev1.Node) {}) },
		func() {
			taints := []corev1.Taint{{Key: "evict", Effect: corev1.TaintEffectNoExecute}}
			m.changeNode("is tainted", func(node *corev1.Node) { node.Spec.Taints = taints })
		},
	}
}

// createMissingModules applies the manifests of the Modules that do not exist.
func (w *world) createMissingModules() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, manifest := range w.manifests {
		if w.modules[manifest.Name] != nil {
			continue
		}
		w.tell("the user creates %s", fixture.JSON(manifest))
		m := &simulated{knownBad: map[string]bool{}}
		m.ObjectMeta, m.Spec = *manifest.ObjectMeta.DeepCopy(), &manifest.Spec
		m.UID, m.CreationTimestamp = types.UID(w.nextVersion()), metav1.Now()
		m.History = func() []nodeplan.Revision { return nil }
		m.Finalizers = []string{v1beta1.ModuleFinalizer}
		m.Status.Conditions = []metav1.Condition{{Type: v1beta1.ConditionAccepted, Status: metav1.ConditionTrue}}
		w.modules[manifest.Name] = m
		w.editModule(manifest.Name, func(m *simulated) { m.Status.CurrentRevision = mapping.Hash(m.Spec) })
	}
}

// edit does what the user and the modules hook would.
func (w *world) edit(name, what string, change func(*simulated)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := w.modules[name]
	if old == nil {
		return
	}
	w.tell("the user %s: %s", what, name)
	w.editModule(name, func(m *simulated) {
		change(m)
		m.Status.CurrentRevision = mapping.Hash(m.Spec)
		history := append([]nodeplan.Revision{{Name: old.Status.CurrentRevision, Spec: old.Spec}}, old.History()...)
		history = slices.DeleteFunc(history, func(r nodeplan.Revision) bool {
			return r.Name == m.Status.CurrentRevision
		})
		m.History = func() []nodeplan.Revision { return history }
	})
	for _, m := range w.machines {
		signal(m.wakeKubelet)
	}
}

func (w *world) editRollout(name, what string, change func(*v1beta1.Rollout)) {
	w.edit(name, what, func(m *simulated) { change(m.Spec.Rollout) })
}

// askAgain makes an edit that ends a halt, so that the latest image is no longer known to fail.
// It has no effect on a deleted Module.
func (w *world) askAgain(name, what string, change func(*simulated)) {
	w.edit(name, what, func(m *simulated) {
		if m.DeletionTimestamp == nil {
			change(m)
			delete(m.knownBad, m.image())
			clear(w.crashed)
			w.lastAsked = time.Now()
		}
	})
}

// setImage gives a Module that has versions a new one, or the one that went with that image before.
func (w *world) setImage(name, image string) {
	w.askAgain(name, "asks for "+image, func(m *simulated) {
		m.container().KernelMappings[0].ContainerImage = image + kernelVariable
		if m.container().Version != "" {
			m.container().Version = "v" + mapping.Hash(image)[:4]
		}
	})
}

func (w *world) setSelector(name string, mistyped bool) {
	w.askAgain(name, fmt.Sprint("has a typo in the selector: ", mistyped), func(m *simulated) {
		delete(m.Spec.Selector, "typo")
		if mistyped {
			m.Spec.Selector["typo"] = ""
		}
	})
}

func (w *world) retry(name string, number int) {
	w.askAgain(name, "retries", func(m *simulated) {
		m.Annotations = map[string]string{v1beta1.RetryAnnotation: fmt.Sprint(number)}
	})
}

func (w *world) deleteModule(name string) {
	w.askAgain(name, "deletes", func(m *simulated) { m.DeletionTimestamp = new(metav1.Now()) })
}

// someVersion returns the base's latest version, or, until the cluster is repaired, sometimes an earlier one.
func (w *world) someVersion(d *dice) string {
	m := w.modules[base.Name]
	switch {
	case m == nil:
		return w.manifests[0].Spec.Version()
	case len(m.History()) == 0 || w.isRepaired || d.oneIn(2):
		return m.Spec.Version()
	}
	return m.History()[d.below(len(m.History()))].Spec.Version()
}

func (w *world) lockedVersion(d *dice) (version string) {
	w.locked(func() { version = w.someVersion(d) })
	return version
}

func (w *world) labelAllForLatestVersion() {
	var version string
	w.locked(func() { version = w.modules[base.Name].Spec.Version() })
	for _, m := range w.sortedMachines() {
		if version != "" {
			m.setVersionLabel(version)
		}
	}
}

func (m *machine) changeNode(what string, change func(*corev1.Node)) {
	m.locked(func() {
		m.tell("%s %s", m.name, what)
		m.editNode(m.name, change)
	})
}

// setVersionLabel removes the label if version is "".
func (m *machine) setVersionLabel(version string) {
	m.changeNode("is labelled for version "+version, func(node *corev1.Node) {
		m.relabelled = true
		node.Labels[base.VersionLabel()] = version
		maps.DeleteFunc(node.Labels, func(key, value string) bool { return key == base.VersionLabel() && value == "" })
	})
}

// setSelected gives the node the label that the Modules select and removes its taints, or takes that label away.
func (m *machine) setSelected(selected bool) {
	m.changeNode(fmt.Sprint("is selected: ", selected), func(node *corev1.Node) {
		delete(node.Labels, poolLabel)
		if selected {
			node.Labels[poolLabel], node.Spec.Taints = "", nil
		}
	})
}

func (m *machine) hold(name string, held bool) {
	m.locked(func() {
		m.tell("%s holds %s: %t", m.name, name, held)
		m.kernel.Hold(name, held)
	})
}

func (m *machine) toggleAdminCordon() {
	m.changeNode("is cordoned or uncordoned", func(node *corev1.Node) {
		if _, ours := node.Annotations[v1beta1.CordonAnnotation]; !ours {
			m.adminCordon = !m.adminCordon
			node.Spec.Unschedulable = m.adminCordon
		}
	})
}

func (m *machine) deleteNode() {
	if len(m.sortedMachines()) <= 2 {
		return
	}
	m.powerCycle(func() bool {
		m.tell("%s is deleted", m.name)
		m.forgetCrashes()
		delete(m.nodes, m.name)
		delete(m.machines, m.name)
		m.changed()
		return false
	})
}

// deleteConfig deletes the NodeModulesConfig of a node that is in service. During an update, it is the only record
// of that update, so the budget could not hold without it.
func (m *machine) deleteConfig() {
	m.locked(func() {
		config := m.configs[m.name]
		isBusy := func(entry v1beta1.NodeModuleSpec) bool { return entry.Turn != nil || !m.announced[entry.Name] }
		if config == nil || len(config.Spec.Unloading) > 0 || slices.ContainsFunc(config.Spec.Modules, isBusy) {
			return
		}
		m.tell("%s loses its NodeModulesConfig", m.name)
		delete(m.configs, m.name)
		m.changed()
	})
}
