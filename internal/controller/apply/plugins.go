package apply

import (
	"context"
	"errors"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/admission"
	"github.com/kernelmodules/kernel-modules/internal/controller/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/kmm"
)

// rendering works out the plugins' objects for one run of the modules hook.
type rendering struct {
	*Writer
	current    *values.Values
	namespaces map[string]*corev1.Namespace
	revisions  []*appsv1.ControllerRevision
	// beforeHelm is true if Helm runs next. existing are then the objects that it will not have to create.
	beforeHelm bool
	existing   map[string]livePlugin
	// refused are the objects of specs that the gate has just refused.
	refused []plugin.Object
	// kmmPlugins are the DaemonSets that KMM made, by Module.
	kmmPlugins map[string][]*appsv1.DaemonSet
}

// objects returns the objects for Helm, less any that would fail the release for all Modules.
func (r *rendering) objects(ctx context.Context, verdicts []*accept.Verdict, deleting []*nodeplan.Module) ([]plugin.Object, error) {
	if err := r.findKMMPlugins(ctx); err != nil {
		return nil, err
	}
	if r.beforeHelm && len(r.current.Internal.Plugins) > 0 {
		var err error
		if r.existing, err = r.livePlugins(ctx); err != nil {
			return nil, err
		}
	}
	wanted := accept.Plugins(verdicts, r.revisions, r.current.Internal.Plugins)
	for _, v := range verdicts {
		if spec, err := v.Module.DecodeSpec(); err == nil && accept.IsGateRefusal(v.Reason) {
			r.refused = append(r.refused, plugin.Objects(v.Module.Ref(), spec)...)
		} else if v.Spec != nil && plugin.DaemonSet(v.Module.Ref(), v.Spec) == nil {
			r.retireKMMPlugins(ctx, v.Module.Ref().String())
		}
	}
	for _, m := range deleting {
		// The garbage collector would take them only after the Module, which waits for their pods.
		r.retireKMMPlugins(ctx, m.Ref().String())
		if r.current.IsUnmanaged() && m.Spec != nil { // its module stays loaded, and so its plugin stays too
			wanted = append(wanted, plugin.Objects(m.Ref(), m.Spec)...)
		}
	}

	var mu sync.Mutex
	var errs error
	objects := []plugin.Object{}
	kube.InParallel(wanted, func(object plugin.Object) {
		chosen, err := r.choose(ctx, object)
		mu.Lock()
		defer mu.Unlock()
		objects, errs = append(objects, chosen...), errors.Join(errs, err)
	})
	plugin.Sort(objects)
	return objects, errs
}

// choose returns what to render for an object: itself, what was rendered under its name, or nothing.
// An object that is new in the values, as all are after a restart, may have been admitted long ago under other rules.
func (r *rendering) choose(ctx context.Context, object plugin.Object) ([]plugin.Object, error) {
	rendered := r.current.Internal.Plugins
	if namespace := r.namespaces[object.Namespace]; namespace != nil && namespace.DeletionTimestamp != nil {
		return nil, nil
	}
	// What Helm has yet to create is tried again. Two plugins may each have passed for a quota's last place,
	// and the release would then fail for good.
	if _, exists := r.existing[object.String()]; slices.Contains(rendered, object) && (exists || !r.beforeHelm) {
		return []plugin.Object{object}, nil
	}
	g := admission.Gate{Core: r.core}
	holder, err := g.Holder(ctx, object)
	switch {
	case admission.IsRefusal(err):
		return nil, nil //nolint:nilerr // The Module's status says whose the name is.
	case err != nil && rendered == nil:
		return nil, err // leaving it out could delete it
	case err != nil:
		r.Failed(err, "look at a plugin", object.String())
		return slices.DeleteFunc(slices.Clone(rendered), func(o plugin.Object) bool { return o.String() != object.String() }), nil
	case holder == admission.ThisRelease:
		return []plugin.Object{object}, nil
	}
	replacesKMM := holder == admission.KMM || len(r.kmmPlugins[object.Module]) > 0
	if !r.current.MayWrite() || replacesKMM && r.current.IsUnmanaged() || slices.Contains(r.refused, object) {
		return nil, nil
	}
	if err = g.DryRun(ctx, object); err == nil && holder == admission.KMM {
		err = r.core.Discovery().RESTClient().Delete().AbsPath(object.Collection(), object.Name).Do(ctx).Error()
	}
	// Two plugins for one resource would take each other's socket away.
	if r.Failed(err, "render a plugin", object.String()); err == nil && (object.Kind != plugin.KindDaemonSet || r.retireKMMPlugins(ctx, object.Module)) {
		return []plugin.Object{object}, nil
	}
	return nil, nil
}

func (r *rendering) findKMMPlugins(ctx context.Context) error {
	sets, err := r.core.AppsV1().DaemonSets("").List(ctx, metav1.ListOptions{LabelSelector: v1beta1.ModuleNameLabel + ",!" + plugin.ManagerLabel, ResourceVersion: "0"})
	if err != nil {
		return err
	}
	r.kmmPlugins = map[string][]*appsv1.DaemonSet{}
	for i := range sets.Items {
		if set := &sets.Items[i]; kmm.IsPlugin(set) {
			module := v1beta1.ModuleRef{Namespace: set.Namespace, Name: set.Labels[v1beta1.ModuleNameLabel]}.String()
			r.kmmPlugins[module] = append(r.kmmPlugins[module], set)
		}
	}
	return nil
}

// retireKMMPlugins deletes KMM's DaemonSets for a Module, and reports whether none is left.
func (r *rendering) retireKMMPlugins(ctx context.Context, module string) bool {
	for _, set := range r.kmmPlugins[module] {
		if !r.current.MayWrite() || r.current.IsUnmanaged() {
			return false
		}
		err := r.core.AppsV1().DaemonSets(set.Namespace).Delete(ctx, set.Name, metav1.DeleteOptions{})
		if err == nil {
			pods := labels.Set{v1beta1.ModuleNameLabel: set.Labels[v1beta1.ModuleNameLabel]}
			err = lifecycle.Cluster{Core: r.core}.FreePods(ctx, set.Namespace, pods.String())
		}
		if r.Failed(err, "retire a plugin of KMM's", set.Namespace+"/"+set.Name); err != nil && !kube.IsStale(err) {
			return false
		}
	}
	return true
}
