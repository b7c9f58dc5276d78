package sim

import (
	"errors"
	"sync/atomic"
)

var errKilled = errors.New("the worker has been killed")

// FillDisk makes every write to a node's disk fail, or work again.
func (f *Fleet) FillDisk(node string, full bool) {
	if value, ok := f.machines.Load(node); ok {
		value.(*machine).disk.full.Store(full)
	}
}

// KillWorker kills a node's worker just before its nth write to the journal from now. A new one starts on the same disk.
func (f *Fleet) KillWorker(node string, nth int64) {
	if value, ok := f.machines.Load(node); ok {
		value.(*machine).writesLeft.Store(nth)
	}
}

// mortalJournal is one worker's access to the journal. A worker that is killed cannot record how far it got.
type mortalJournal struct {
	*Disk
	writesLeft *atomic.Int64
	kill       func()
	dead       bool // the worker writes under its own lock
}

func (j *mortalJournal) Write(data []byte) error {
	if !j.dead && j.writesLeft.Add(-1) == 0 {
		j.dead = true
		j.kill()
	}
	if j.dead {
		return errKilled
	}
	return j.Disk.Write(data)
}
