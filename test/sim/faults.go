package sim

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

var errKilled = errors.New("the worker has been killed")

// FillDisk makes every write to a node's disk fail, or work again.
func (f *Fleet) FillDisk(node string, full bool) {
	if m := f.machine(node); m != nil {
		m.disk.full.Store(full)
	}
}

// KillWorker kills a node's worker just before its nth write to the journal, counted from now.
// A new worker then starts on the same disk.
func (f *Fleet) KillWorker(node string, nth int64) {
	if m := f.machine(node); m != nil {
		m.writesLeft.Store(nth)
	}
}

// killableJournal is one worker's access to the journal. Once the worker is killed, all its writes fail, so it cannot
// record how far it got.
type killableJournal struct {
	*Disk
	writesLeft *atomic.Int64
	kill       func()
	dead       atomic.Bool
}

func (j *killableJournal) Write(data []byte) error {
	if j.dead.Load() {
		return errKilled
	}
	if left := j.writesLeft.Add(-1); left == 0 {
		j.dead.Store(true)
		j.kill()
		return errKilled
	}
	return j.Disk.Write(data)
}

// PanickingKernel is a Kernel that panics when it loads an image, or a host's module, whose name contains "panic".
type PanickingKernel struct {
	*Kernel
	// Panic is called in the middle of that load. It must keep the worker from writing its journal again.
	Panic func()
}

// Load implements worker.Kernel. After a panic, it returns only when the worker is stopped.
func (k PanickingKernel) Load(ctx context.Context, load *kernel.PreparedLoad) ([]string, error) {
	if first := &load.Parts[0]; !strings.Contains(cmp.Or(first.Identity.SrcVersion, first.Name), "panic") {
		return k.Kernel.Load(ctx, load)
	}
	k.Panic()
	<-ctx.Done()
	return nil, ctx.Err()
}
