package forge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	preflightplan "github.com/kernelmodules/kernel-modules/internal/decide/preflight"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// fetchTimeout bounds looking into one image.
const fetchTimeout = 5 * time.Minute

// validation is one PreflightValidation in one run.
type validation struct {
	mu     sync.Mutex
	object *v1beta2.PreflightValidation
	stored *v1beta2.PreflightValidationStatus
	checks []*preflightplan.Check
}

// Preflights advances every PreflightValidation.
func (f *Forge) Preflights(ctx context.Context) error {
	if err := f.ReadJobs(ctx); err != nil {
		return err
	}
	all, err := kube.List[v1beta2.PreflightValidation](ctx, f.api().Get().AbsPath(v1beta2.Path))
	if err != nil {
		return err
	}
	modules, inUse, err := f.modules(ctx)
	if err != nil {
		return err
	}

	nodes := sync.OnceValues(func() ([]*nodeplan.Node, error) { return f.nodes(ctx, "") })
	var validations []*validation
	var wants []*imageplan.Want
	for _, p := range all {
		v := &validation{object: p, stored: p.Status.DeepCopy()}
		inputs := map[v1beta1.ModuleRef]string{}
		for _, m := range modules {
			inputs[m.Ref()] = preflightplan.Inputs(p, m, f.dockerfilesOf(ctx, m, p.Spec.KernelVersion))
		}
		preflightplan.Begin(p, inputs, time.Now())
		for _, m := range modules {
			if preflightplan.Find(&p.Status, m.Ref()).VerificationStatus != v1beta2.VerificationSuccess {
				fleet, err := nodes()
				if err != nil {
					return err
				}
				check := preflightplan.Plan(p, m, fleet)
				v.checks, wants = append(v.checks, check), append(wants, check.Wants...)
			}
		}
		f.store(ctx, v)
		validations = append(validations, v)
	}
	wants = slices.DeleteFunc(wants, func(w *imageplan.Want) bool { return w.Match.Recipe == nil })
	f.Read(ctx, wants)
	f.Collect(ctx, v1beta2.KindPreflightValidation, wants)

	InParallel(validations, func(v *validation) {
		kube.InParallel(v.checks, func(check *preflightplan.Check) { f.check(ctx, v, check, inUse, wants) })
	})
	return nil
}

func (f *Forge) check(ctx context.Context, v *validation, check *preflightplan.Check, inUse, future []*imageplan.Want) {
	v.mu.Lock()
	last := *preflightplan.Find(&v.object.Status, check.Module.Ref())
	v.mu.Unlock()

	verdict := check.Verdict
	if verdict.Status == "" {
		verdicts := make([]preflightplan.Verdict, len(check.Wants))
		for i, w := range check.Wants {
			// What nodes use holds its name against any preflight.
			others := inUse
			if !slices.ContainsFunc(inUse, func(other *imageplan.Want) bool { return other.Recorded.Image == w.Recorded.Image }) {
				others = future
			}
			verdicts[i] = f.verify(ctx, w, others, &last)
		}
		verdict = preflightplan.Worst(verdicts)
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	preflightplan.Record(v.object, check.Module.Ref(), verdict, time.Now())
	f.store(ctx, v)
}

func (f *Forge) verify(ctx context.Context, w *imageplan.Want, others []*imageplan.Want, last *v1beta2.ModuleResult) preflightplan.Verdict {
	at := w.Final()
	if w.Match.Recipe != nil {
		status := f.Advance(ctx, w, others, time.Duration(Patient))
		if status.State != v1beta1.ImageReady {
			return preflightplan.Of(status)
		}
		at = imageplan.Pinned(at, status.Digest)
	}

	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	silent := time.AfterFunc(time.Duration(Patient), cancel)
	image, err := f.get(ctx, w, at)
	if !silent.Stop() {
		return preflightplan.Fail("%s: the registry does not answer in time", at.Image)
	} else if err != nil {
		return preflightplan.Fail("%v", err)
	}
	for _, known := range last.Findings {
		if known.Digest == image.Resolved && known.Architecture == w.Recorded.Architecture {
			return preflightplan.Found(w.Recorded.Image, known)
		}
	}
	note, err := contents.Verify(image.Image, w.Expectation())
	if errors.Is(err, contents.ErrUnfit) || errors.Is(err, unpack.ErrLimit) {
		note = err.Error()
	} else if err != nil {
		return preflightplan.Fail("%s: %v", w.Recorded.Image, registry.Explain(err))
	}
	return preflightplan.Found(w.Recorded.Image, v1beta2.Finding{Digest: image.Resolved, Architecture: w.Recorded.Architecture, Fits: err == nil, Message: statusmsg.Clip(note, 300)})
}

// dockerfilesOf returns those of the mappings that match a kernel.
func (f *Forge) dockerfilesOf(ctx context.Context, m *nodeplan.Module, kernel string) []string {
	if m.Spec == nil || m.Spec.ModuleLoader == nil {
		return nil
	}
	var dockerfiles []string
	for _, match := range mapping.NewResolver(m.Ref(), m.Spec).Matches(kernel) {
		w := &imageplan.Want{Subject: SubjectOf(m), Match: match}
		f.Read(ctx, []*imageplan.Want{w})
		dockerfiles = append(dockerfiles, w.Dockerfile)
	}
	return dockerfiles
}

// store writes the status if it has changed, and is still about the same spec.
func (f *Forge) store(ctx context.Context, v *validation) {
	p := v.object
	if equality.Semantic.DeepEqual(&p.Status, v.stored) {
		return
	}
	patch := kube.Patch{}.Test("/metadata/uid", p.UID).Test("/metadata/generation", p.Generation).Set("/status", p.Status)
	err := f.api().Patch(types.JSONPatchType).AbsPath(v1beta2.Path, p.Name, "status").Body(patch.JSON()).Do(ctx).Error()
	if f.Failed(err, "record a preflight's results", p.Name); err == nil {
		v.stored = p.Status.DeepCopy()
	}
}
