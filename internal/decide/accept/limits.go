package accept

import (
	"bytes"
	"compress/flate"
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
)

// These are the limits of all Modules together. A NodeModulesConfig holds each entry up to three times, and must stay
// under etcd's 1.5 MiB. The Helm release holds each plugin twice, compressed, and must stay under 1 MiB in base64.
const (
	maxModules     = 256
	maxEntryBytes  = 128 << 10
	maxPluginBytes = 224 << 10
)

// usage is how much one spec uses of what all Modules share.
type usage struct {
	entryBytes, pluginBytes int
	deviceClasses           []string
}

// limits tracks the usage of all Modules. It starts from the specs in force, so a new spec cannot push out an old one.
type limits struct {
	usages     map[v1beta1.ModuleRef]usage
	revisions  []*appsv1.ControllerRevision
	compressor *flate.Writer
}

func newLimits(
	modules []*Module, inForce map[v1beta1.ModuleRef]*v1beta1.ModuleSpec, revisions []*appsv1.ControllerRevision,
) *limits {
	l := &limits{usages: map[v1beta1.ModuleRef]usage{}, revisions: revisions}
	l.compressor, _ = flate.NewWriter(nil, flate.BestSpeed)
	for _, m := range modules {
		if spec := inForce[m.Ref()]; spec != nil {
			l.usages[m.Ref()] = l.usageOf(&Result{Module: m, Previous: spec})
		}
	}
	return l
}

func (l *limits) usageOf(result *Result) usage {
	used := usage{entryBytes: validate.EntryBytes(result.InForce())}
	objects := result.objects(l.revisions, nil)
	if len(objects) == 0 {
		return used
	}
	var compressed bytes.Buffer
	l.compressor.Reset(&compressed)
	for _, object := range objects {
		_, _ = l.compressor.Write([]byte(object.JSON))
		if object.Kind == plugin.KindDeviceClass {
			used.deviceClasses = append(used.deviceClasses, object.Name)
		}
	}
	_ = l.compressor.Close()
	used.pluginBytes = compressed.Len()
	return used
}

// enforce refuses a valid spec if it does not fit beside the other Modules. Otherwise it counts the spec's usage.
func (l *limits) enforce(result *Result) {
	ref := result.Module.Ref()
	if _, counted := l.usages[ref]; counted && reflect.DeepEqual(result.Spec, result.Previous) {
		return
	}
	desired := l.usageOf(result)
	if why := l.whyNameIsTaken(ref, desired); why != "" {
		result.Refuse(v1beta1.ReasonNameTaken, why)
		return
	}
	if why := l.whyTooLarge(ref, desired); why != "" {
		result.Refuse(v1beta1.ReasonLimitExceeded, why)
		return
	}
	// A spec that admission keeps refusing is not counted, because it must not keep other Modules out.
	if recorded := result.Recorded(); recorded == nil || !IsAdmissionReason(recorded.Reason) {
		l.usages[ref] = desired
	}
}

func (l *limits) whyNameIsTaken(ref v1beta1.ModuleRef, desired usage) string {
	for _, name := range desired.deviceClasses {
		if slices.Contains(l.usages[ref].deviceClasses, name) {
			continue
		}
		for other, used := range l.usages {
			if slices.Contains(used.deviceClasses, name) {
				return fmt.Sprintf("spec.dra.deviceClasses: DeviceClass %s belongs to Module %s", name, other)
			}
		}
	}
	return ""
}

// whyTooLarge allows an edit that does not make a Module larger, even if the cluster is over a limit.
func (l *limits) whyTooLarge(ref v1beta1.ModuleRef, desired usage) string {
	current, counted := l.usages[ref]
	total := desired
	for other, used := range l.usages {
		if other != ref {
			total.entryBytes += used.entryBytes
			total.pluginBytes += used.pluginBytes
		}
	}
	switch {
	case !counted && len(l.usages) >= maxModules:
		return fmt.Sprintf("the cluster already has %d Modules, which is the limit", maxModules)
	case total.entryBytes > maxEntryBytes && desired.entryBytes > current.entryBytes:
		return fmt.Sprintf("spec.moduleLoader: all Modules together would give a node more than %d KiB; "+
			"shorten the parameters or the tolerations, or delete a Module", maxEntryBytes>>10)
	case total.pluginBytes > maxPluginBytes && desired.pluginBytes > current.pluginBytes:
		return fmt.Sprintf("the plugins of all Modules together would take more than %d KiB of the Helm release; "+
			"make a plugin smaller, or delete one", maxPluginBytes>>10)
	}
	return ""
}
