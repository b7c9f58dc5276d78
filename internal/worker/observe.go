package worker

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// Observe tells the worker of its NodeModulesConfig, which it will not change.
// There is no call for a deleted one: without a spec, the worker keeps what it has.
func (w *Worker) Observe(config *v1beta1.NodeModulesConfig) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.journal.SawSpec {
		w.adopt(config.Status.Modules)
		w.journal.SawSpec = true
	}
	w.config, w.unscheduled = config, true

	records := make([]*record, 0, len(config.Spec.Modules))
	for i := range config.Spec.Modules {
		entry := &config.Spec.Modules[i]
		r := w.journal.find(entry.ModuleRef)
		if r == nil {
			r = &record{Ref: entry.ModuleRef}
		}
		if config.Spec.Find(entry.ModuleRef) == entry { // and not a second entry for the Module
			r.want(entry)
			records = append(records, r)
		}
	}
	for _, r := range w.journal.Records {
		if !slices.Contains(records, r) {
			if !slices.Contains(config.Spec.Keep, r.Ref) {
				r.want(nil)
			}
			records = append(records, r)
		}
	}
	w.journal.Records = records
	signal(w.wake)
}

func (j *journal) find(ref v1beta1.ModuleRef) *record {
	if i := slices.IndexFunc(j.Records, func(r *record) bool { return r.Ref == ref }); i >= 0 {
		return j.Records[i]
	}
	return nil
}

// want records what is asked for. Any change is worth a try at once.
func (r *record) want(entry *v1beta1.NodeModuleSpec) {
	retried := r.Entry != nil && entry != nil && r.Entry.Retry != entry.Retry
	if !equality.Semantic.DeepEqual(withoutTurn(r.Entry), withoutTurn(entry)) {
		r.failures = nil
	} else if r.Entry.Step() != entry.Step() {
		delete(r.failures, unloadKey)
	}
	r.Entry = entry
	if entry == nil {
		return
	}
	if retried || r.Trouble.Fingerprint != entry.Config.Fingerprint() {
		r.Trouble = trouble{}
	}
	if fingerprint := r.Fetched.Fingerprint; fingerprint != entry.Config.Fingerprint() && (entry.Next == nil || fingerprint != entry.Next.Fingerprint()) {
		r.Fetched = fetched{}
	}
	r.refresh(r.Current)
	r.refresh(r.Good)
}

func withoutTurn(entry *v1beta1.NodeModuleSpec) *v1beta1.NodeModuleSpec {
	if entry != nil {
		entry = new(*entry)
		entry.Turn = nil
	}
	return entry
}

// refresh takes over the parts of the entry that need no reload.
func (r *record) refresh(l *load) {
	if l == nil || r.Entry == nil {
		return
	}
	version := l.Item.Version
	l.Item, l.DependsOn, l.Config.UnloadPolicy = r.Entry.ModuleItem, r.Entry.DependsOn, r.Entry.Config.UnloadPolicy
	if l.is(&r.Entry.Config) {
		l.Config = r.Entry.Config
	} else {
		l.Item.Version = version
	}
}

// adopt takes over what an earlier report says is loaded and the journal does not
// know: the work of KMM, or of a worker whose state was lost.
func (w *Worker) adopt(reported []v1beta1.NodeModuleStatus) {
	for i := range reported {
		m := &reported[i]
		thisKernel := m.Config.KernelVersion == v1beta1.KernelVersion(w.journal.Boot.Release)
		if m.BootID != w.journal.Boot.ID || !thisKernel || w.journal.find(m.ModuleRef) != nil {
			continue
		}
		l := &load{Item: m.ModuleItem, Config: m.Config, Time: m.LastTransitionTime}
		if l.Time.IsZero() {
			l.Time = metav1.NewTime(time.Now().Truncate(time.Second))
		}
		fromImage, parameters := m.Config.ContainerImage != "", modprobe.Parameters(&m.Config.Modprobe)
		for _, name := range modprobe.Named(&m.Config.Modprobe) {
			l.Parts = append(l.Parts, part{Owned: fromImage, Part: kernel.Part{
				Name: name, Identity: w.Kernel.Identity(name), Parameters: parameters[name], FromHost: !fromImage, Named: true,
			}})
		}
		w.journal.Records = append(w.journal.Records, &record{Ref: m.ModuleRef, Current: l, Good: l, Phase: loaded})
		w.nextDriftCheck = time.Time{}
	}
}

// completeAdopted gives an adopted load its image, and the dependencies that only the image names.
func (w *Worker) completeAdopted(r *record, s *staged) {
	l := *r.Current
	l.Image, l.Parts = s.image, nil
	for _, p := range s.parts {
		// What is in the kernel stays there, even if the tag has moved since.
		p.Identity = w.Kernel.Identity(p.Name)
		l.Parts = append(l.Parts, part{Part: p, Owned: !p.FromHost})
	}
	r.Current, r.Good = &l, &l
}
