package accept

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
)

// This file gives each version that nodes still run its own plugin.

// OlderRevisions returns what a status is to list once the verdict is recorded in it. The spec that
// an edit replaces is listed at once, or its plugin would go before the nodes hook has said that it is in use.
func (v *Verdict) OlderRevisions(status *v1beta1.ModuleStatus) []v1beta1.OlderRevision {
	if v.Spec == nil || v.Previous == nil || v.Previous.ModuleLoader == nil || equality.Semantic.DeepEqual(v.Previous.ModuleLoader, v.Spec.ModuleLoader) {
		return status.OlderRevisions
	}
	replaced := v1beta1.OlderRevision{Name: v.Module.Status.CurrentRevision, Version: v.Previous.Version()}
	if slices.Contains(status.OlderRevisions, replaced) {
		return status.OlderRevisions
	}
	return append([]v1beta1.OlderRevision{replaced}, status.OlderRevisions...)
}

// olderPlugin is the DaemonSet of an older version.
type olderPlugin struct {
	plugin.Object
	// guessed is true if the version's own spec is not known, and the latest stands in for it.
	guessed bool
}

func (m *Module) olderPlugins(spec *v1beta1.ModuleSpec, inUse []v1beta1.OlderRevision, revisions []*appsv1.ControllerRevision) []olderPlugin {
	if spec.Version() == "" {
		return nil
	}
	role, _ := spec.Plugin()
	var plugins []olderPlugin
	done := []string{"", spec.Version()}
	for _, older := range inUse {
		if role == "" || slices.Contains(done, older.Version) {
			continue
		}
		done = append(done, older.Version)
		own := m.specOf(revisions, older.Name)
		guessed := own == nil
		if guessed {
			own = spec.DeepCopy()
			own.ModuleLoader.Container.Version = older.Version
		}
		if ownRole, _ := own.Plugin(); ownRole == role {
			plugins = append(plugins, olderPlugin{plugin.Objects(m.Ref(), own)[0], guessed})
		}
	}
	return plugins
}

// Plugins returns the objects of the specs in force, each once. What cannot be worked out stays as it is rendered.
func Plugins(verdicts []*Verdict, revisions []*appsv1.ControllerRevision, rendered []plugin.Object) []plugin.Object {
	objects, seen := []plugin.Object{}, map[string]bool{}
	for _, v := range verdicts {
		for _, object := range v.objects(revisions, rendered) {
			if !seen[object.String()] {
				objects, seen[object.String()] = append(objects, object), true
			}
		}
	}
	plugin.Sort(objects)
	return objects
}

func (v *Verdict) objects(revisions []*appsv1.ControllerRevision, rendered []plugin.Object) []plugin.Object {
	spec := v.InForce()
	if spec == nil {
		return plugin.Of(v.Module.Ref(), rendered)
	}
	objects := plugin.Objects(v.Module.Ref(), spec)
	for _, older := range v.Module.olderPlugins(spec, v.OlderRevisions(&v.Module.Status), revisions) {
		if i := slices.IndexFunc(rendered, func(o plugin.Object) bool { return o.String() == older.String() }); i >= 0 && older.guessed {
			older.Object = rendered[i]
		}
		objects = append(objects, older.Object)
	}
	return objects
}
