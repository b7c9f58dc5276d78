package sim

import (
	"errors"
	"sync/atomic"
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
	dead       bool // This needs no lock, because the worker holds its own while it writes.
}

func (j *killableJournal) Write(data []byte) error {
	if j.dead {
		return errKilled
	}
	if left := j.writesLeft.Add(-1); left == 0 {
		j.dead = true
		j.kill()
		return errKilled
	}
	return j.Disk.Write(data)
}
