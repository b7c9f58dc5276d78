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

// The limits of all Modules together. An NMC holds each entry up to three times and must stay
// under etcd's 1.5 MiB. The Helm release holds each plugin twice, compressed, and must stay under 1 MiB in base64.
const (
	maxModules     = 256
	maxEntryBytes  = 128 << 10
	maxPluginBytes = 224 << 10
)

// share is what one spec takes of what the Modules have in common.
type share struct {
	entryBytes, pluginBytes int
	deviceClasses           []string
}

// room starts from the specs in force, so that a newcomer can push out none of them.
type room struct {
	shares     map[v1beta1.ModuleRef]share
	revisions  []*appsv1.ControllerRevision
	compressor *flate.Writer
}

func newRoom(modules []*Module, inForce map[v1beta1.ModuleRef]*v1beta1.ModuleSpec, revisions []*appsv1.ControllerRevision) *room {
	r := &room{shares: map[v1beta1.ModuleRef]share{}, revisions: revisions}
	r.compressor, _ = flate.NewWriter(nil, flate.BestSpeed)
	for _, m := range modules {
		if spec := inForce[m.Ref()]; spec != nil {
			r.shares[m.Ref()] = r.shareOf(&Verdict{Module: m, Previous: spec})
		}
	}
	return r
}

func (r *room) shareOf(v *Verdict) share {
	s := share{entryBytes: validate.EntryBytes(v.InForce())}
	if objects := v.objects(r.revisions, nil); len(objects) > 0 {
		var compressed bytes.Buffer
		r.compressor.Reset(&compressed)
		for _, object := range objects {
			_, _ = r.compressor.Write([]byte(object.JSON))
			if object.Kind == plugin.KindDeviceClass {
				s.deviceClasses = append(s.deviceClasses, object.Name)
			}
		}
		_ = r.compressor.Close()
		s.pluginBytes = compressed.Len()
	}
	return s
}

// take gives a Module room for a spec in place of what it had, or says why not. With onlyAsk, it reserves nothing.
func (r *room) take(v *Verdict, onlyAsk bool) (reason string, err error) {
	ref := v.Module.Ref()
	had, isKnown := r.shares[ref]
	if isKnown && reflect.DeepEqual(v.Spec, v.Previous) {
		return "", nil
	}
	wanted := r.shareOf(v)
	total := wanted
	for other, s := range r.shares {
		if other == ref {
			continue
		}
		total.entryBytes, total.pluginBytes = total.entryBytes+s.entryBytes, total.pluginBytes+s.pluginBytes
		for _, name := range wanted.deviceClasses {
			if slices.Contains(s.deviceClasses, name) && !slices.Contains(had.deviceClasses, name) {
				return v1beta1.ReasonNameTaken, fmt.Errorf("spec.dra.deviceClasses: DeviceClass %s belongs to Module %s", name, other)
			}
		}
	}
	switch {
	case !isKnown && len(r.shares) >= maxModules:
		err = fmt.Errorf("the cluster already has %d Modules, which is the limit", maxModules)
	case total.entryBytes > maxEntryBytes && wanted.entryBytes > had.entryBytes:
		err = fmt.Errorf("spec.moduleLoader: all Modules together would give a node more than %d KiB", maxEntryBytes>>10)
	case total.pluginBytes > maxPluginBytes && wanted.pluginBytes > had.pluginBytes:
		err = fmt.Errorf("the plugins of all Modules together would take more than %d KiB of the Helm release", maxPluginBytes>>10)
	case !onlyAsk:
		r.shares[ref] = wanted
	}
	return v1beta1.ReasonLimitExceeded, err
}
