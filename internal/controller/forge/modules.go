package forge

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apply"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci"
)

// Pace says which images a run takes on. Two hooks share them, so that a slow registry delays only its own.
type Pace time.Duration

const (
	// Quick takes images that are new or under way, and hands on those whose registry is slow.
	Quick = Pace(2 * time.Second)
	// Patient takes those that are in trouble, and makes sure that the ready ones are still there.
	Patient = Pace(20 * time.Second)
)

// PaceOf returns whose an image is.
func PaceOf(w *imageplan.Want) Pace {
	switch w.Recorded.State {
	case "", v1beta1.ReasonBuilding, v1beta1.ReasonSigning:
		return Quick
	case v1beta1.ImageReady:
		if !w.IsMet() {
			return Quick
		}
	}
	return Patient
}

// Step is Advance at a pace.
func (f *Forge) Step(ctx context.Context, w *imageplan.Want, others []*imageplan.Want, pace Pace) v1beta1.ImageStatus {
	status := f.Advance(ctx, w, others, time.Duration(pace))
	if pace == Quick && status.State == v1beta1.ReasonRegistryUnreachable {
		status.State, status.Message = v1beta1.ReasonCheckingImage, ""
	}
	if status.State != w.Recorded.State && status.State != v1beta1.ImageReady {
		f.Log.Info("nodes wait for an image", "module", w.Module.String(), "image", status.Image, "kernel", status.Kernel, "state", status.State)
	}
	return status
}

// SubjectOf returns a Module as the owner of its Jobs.
func SubjectOf(m *nodeplan.Module) *imageplan.Subject {
	return &imageplan.Subject{Owner: apply.ModuleReference(&m.ObjectMeta), Module: m.Ref(), Namespace: m.Namespace, Spec: m.Spec}
}

// modules returns those that are not being deleted and what they want, the oldest first.
func (f *Forge) modules(ctx context.Context) ([]*nodeplan.Module, []*imageplan.Want, error) {
	modules, err := f.ModulesInForce(ctx)
	modules = slices.DeleteFunc(modules, func(m *nodeplan.Module) bool { return m.DeletionTimestamp != nil })
	slices.SortFunc(modules, func(a, b *nodeplan.Module) int { return nodeplan.ByAge(&a.ObjectMeta, &b.ObjectMeta) })
	var wants []*imageplan.Want
	for _, m := range modules {
		wants = append(wants, SubjectOf(m).Wants(m.Status.Images)...)
	}
	f.Read(ctx, wants)
	return modules, wants, err
}

// Modules advances the images that the nodes hook has listed in the Modules' status.
func (f *Forge) Modules(ctx context.Context, pace Pace) error {
	if err := f.ReadJobs(ctx); err != nil {
		return err
	}
	modules, wants, err := f.modules(ctx)
	if err != nil {
		return err
	}
	if pace == Quick {
		f.Collect(ctx, v1beta1.KindModule, wants)
	}
	InParallel(wants, func(w *imageplan.Want) {
		if PaceOf(w) != pace {
			return
		}
		m := modules[slices.IndexFunc(modules, func(m *nodeplan.Module) bool { return m.UID == w.Owner.UID })]
		nodes := ptr.Deref(m.Status.ModuleLoader, v1beta1.NodeCounts{}).NodesMatchingSelectorNumber
		pullFails := slices.ContainsFunc(m.Status.NotReady, func(g v1beta1.NodeGroup) bool { return g.Reason == v1beta1.ReasonImagePullFailed })
		if w.IsMet() && nodes == w.Recorded.CheckedForNodes && !pullFails {
			return
		}
		status := w.Recorded
		if !w.IsMet() || f.IsLost(ctx, w) {
			status = f.Step(ctx, w, wants, pace)
		}
		if status.State == v1beta1.ImageReady {
			status.CheckedForNodes = nodes
		}
		if status != w.Recorded {
			at := kube.Index("/status/images", slices.Index(m.Status.Images, w.Recorded))
			err := f.PatchModule(ctx, m.Ref(), kube.Patch{}.Test("/metadata/uid", m.UID).Test(at, w.Recorded).Replace(at, status), "status")
			if !apierrors.IsInvalid(err) { // the test failed, and the change starts the next run
				f.Failed(err, "record the state of an image", m.Ref().String())
			}
		}
	})
	return nil
}

// IsLost reports whether the registry says that it no longer has an image that was ready. Silence is not that.
func (f *Forge) IsLost(ctx context.Context, w *imageplan.Want) bool {
	ctx, stop := context.WithTimeout(ctx, time.Duration(Patient))
	defer stop()
	_, err := f.get(ctx, w, imageplan.Pinned(w.Final(), w.Recorded.Digest))
	return errors.Is(err, oci.ErrAbsent)
}
