package worker

import (
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// checkDrift believes the kernel over the journal. The lock is held.
func (w *Worker) checkDrift() {
	var residents map[string]kernel.Resident
	for _, r := range w.journal.Records {
		if r.Phase != loaded || r.acting != nil && r.acting.step != stepTidy {
			continue
		}
		if residents == nil {
			var err error
			if residents, err = w.Kernel.Residents(); err != nil {
				w.Log.Error("cannot ask the kernel for its modules", "error", err)
				return
			}
		}
		if difference := w.compare(r.Current, residents); difference != "" {
			r.Phase = partial
			// What is missing after an unload that stopped halfway is not someone else's doing.
			if r.Entry != nil && r.Current.is(w.journal.target(r)) {
				r.Drift = difference
				w.Log.Warn("drifted", "module", r.Ref.String(), "difference", difference)
			}
		}
	}
}

// compare says how the kernel differs from a load, or returns "".
func (w *Worker) compare(l *load, residents map[string]kernel.Resident) string {
	for i := range l.Parts {
		p := &l.Parts[i]
		_, resident := residents[p.Name]
		switch {
		case p.Incidental():
			// The kernel keeps a hard dependency in, and a soft one may be absent.
		case !resident:
			return "module " + p.Name + " is not in the kernel"
		case !p.FromHost && !p.Identity.Matches(w.Kernel.Identity(p.Name)):
			return "the module " + p.Name + " in the kernel is not the image's"
		}
	}
	return ""
}
