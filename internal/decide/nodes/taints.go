package nodes

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file says which taints keep a Module off a node, and when a startup taint is removed.

// liftedAnnotation on a Node holds the boot, and then the startup taints that were removed in it.
// Spaces separate them.
const liftedAnnotation = v1beta1.LabelPrefix + "lifted-taints"

// KeepsOut reports whether one of the node's taints keeps a Module off it.
// A NoSchedule taint stops only a first load, so it does not count if the node has had the module.
func (n *Node) KeepsOut(spec *v1beta1.ModuleSpec, hasHadModule bool) bool {
	return untoleratedTaint(n.Taints, spec, hasHadModule) != nil
}

// untoleratedTaint returns the first taint that keeps a spec off a node, or nil.
func untoleratedTaint(taints []corev1.Taint, spec *v1beta1.ModuleSpec, hasHadModule bool) *corev1.Taint {
	for i := range taints {
		taint := &taints[i]
		stopsFirstLoad := taint.Effect == corev1.TaintEffectNoSchedule && !hasHadModule
		applies := stopsFirstLoad || taint.Effect == corev1.TaintEffectNoExecute
		if !applies || v1beta1.IsKubernetesTaint(taint.Key) || v1beta1.IsDeckhouseLifecycleTaint(taint.Key) {
			continue
		}
		if !tolerates(spec, taint) {
			return taint
		}
	}
	return nil
}

func tolerates(spec *v1beta1.ModuleSpec, taint *corev1.Taint) bool {
	return slices.ContainsFunc(spec.AllTolerations(), func(t corev1.Toleration) bool { return t.ToleratesTaint(taint) })
}

// whyNoPod says what to do about a plugin's missing pod.
// If the Module has no loader, its plugin has only the Module's own tolerations, so a taint may be the cause.
func (p *modulePlan) whyNoPod() string {
	for i := range p.Node.Taints {
		taint := &p.Node.Taints[i]
		isIgnored := v1beta1.IsDeckhouseLifecycleTaint(taint.Key) || p.isStartupTaint(*taint)
		if isIgnored && !p.module.hasLoader() && !tolerates(p.module.Spec, taint) {
			return "it starts when the taint " + taint.ToString() + " has gone, " +
				"or when spec.tolerations has that taint"
		}
	}
	return "if this lasts, look at the DaemonSet's events"
}

// isStartupTaint reports whether a Module that selects the node names a taint as its startup taint.
func (np *NodePlan) isStartupTaint(taint corev1.Taint) bool {
	return slices.ContainsFunc(np.planner.modules, func(m *module) bool {
		if m.DeletionTimestamp != nil || !m.namesStartupTaint(&taint) {
			return false
		}
		return mapping.Selects(m.selector, np.Node.Labels)
	})
}

// taintIsNotTolerated is one of the rules. A startup taint keeps out no Module, because it is meant for workloads.
// Otherwise two Modules with a startup taint each would wait for each other.
func taintIsNotTolerated(p *modulePlan) *decision {
	taints := slices.DeleteFunc(slices.Clone(p.Node.Taints), p.isStartupTaint)
	taint := untoleratedTaint(taints, p.module.Spec, p.hasHadModule() || p.isSuspended())
	if taint == nil {
		return nil
	}
	message := fmt.Sprintf("the Module does not tolerate the node's taint %s; add it to spec.tolerations, "+
		"or narrow the selector", taint.ToString())
	d := notMatching(message)
	if p.module.hasLoader() || p.module.hasPlugin() {
		d.notice = cause{v1beta1.ReasonUntoleratedTaint, message}
	}
	return d
}

// liftStartupTaints removes a taint once every matching Module that names it is ready on the node.
//
// A taint that comes back in the same boot, while those Modules are still ready, stays. Something else
// keeps it there, such as Deckhouse's node-manager, and removing it again would never end.
func (np *NodePlan) liftStartupTaints() {
	lifted := np.liftedTaints()
	// node-manager finishes setting up a cloud node only while the node has all of its NodeGroup's taints.
	isSetUp := !slices.ContainsFunc(np.Node.Taints, func(t corev1.Taint) bool {
		return t.Key == v1beta1.TaintUninitialized
	})
	for i, taint := range slices.Backward(np.Node.Taints) {
		switch name := taint.ToString(); {
		case !np.isReadyFor(&taint):
		case slices.Contains(lifted, name):
			np.noteRestored(&taint)
		case isSetUp:
			np.LiftTaints = append(np.LiftTaints, i)
			lifted = append(lifted, name)
		}
	}
	if len(lifted) > 0 {
		np.Annotations[liftedAnnotation] = np.Node.bootHash() + " " + strings.Join(lifted, " ")
	}
}

// liftedTaints returns the taints that were removed in this boot, for Modules that are still ready.
func (np *NodePlan) liftedTaints() []string {
	boot, taints, found := strings.Cut(np.Node.Annotations[liftedAnnotation], " ")
	if !found || boot != np.Node.bootHash() {
		return nil
	}
	return slices.DeleteFunc(strings.Fields(taints), func(name string) bool {
		keyAndValue, effect, _ := strings.Cut(name, ":")
		key, value, _ := strings.Cut(keyAndValue, "=")
		return !np.isReadyFor(&corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	})
}

// isReadyFor reports whether a matching Module names a taint as its startup taint,
// and all that do are ready on the node.
func (np *NodePlan) isReadyFor(taint *corev1.Taint) bool {
	named := false
	for _, p := range np.modulePlans {
		if !p.namesStartupTaint(taint) {
			continue
		}
		moduleIsReady := !p.module.hasLoader() || p.deserves(p.module.readyLabel)
		pluginIsReady := !p.module.hasPlugin() || p.deserves(p.module.pluginReadyLabel())
		if !moduleIsReady || !pluginIsReady {
			return false
		}
		named = true
	}
	return named
}

func (p *modulePlan) namesStartupTaint(taint *corev1.Taint) bool {
	return p.matching && p.module.namesStartupTaint(taint)
}

func (m *module) namesStartupTaint(taint *corev1.Taint) bool {
	if m.Spec == nil || m.Spec.StartupTaint == nil {
		return false
	}
	return new(m.Spec.StartupTaint.Toleration()).ToleratesTaint(taint)
}

func (np *NodePlan) noteRestored(taint *corev1.Taint) {
	message := fmt.Sprintf("the startup taint %s was removed, and something has put it back, so it now stays; "+
		"on Deckhouse, take it out of the NodeGroup's nodeTemplate", taint.ToString())
	for _, p := range np.modulePlans {
		if p.namesStartupTaint(taint) {
			p.notice = cause{v1beta1.ReasonStartupTaintRestored, message}
		}
	}
}
