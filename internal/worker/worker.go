// Package worker makes one node's kernel match its NodeModulesConfig, and reports what the kernel holds.
//
// One loop looks at the journal and starts tasks. Each Module has at most one task that
// fetches and one that changes the host, so a slow or hung task holds up no other Module.
package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

const (
	driftInterval   = 10 * time.Second
	collectInterval = 10 * time.Minute
	// specTimeout is how long a starting worker waits for the API before it goes by its journal.
	specTimeout = 5 * time.Second
)

// Kernel is the node's kernel. kernel.System documents the methods.
type Kernel interface {
	Boot() kernel.Boot
	Residents() (map[string]kernel.Resident, error)
	Identity(name string) kernel.Identity
	Contradicted(part *kernel.Part) []string
	Prepare(ctx context.Context, image string, spec *v1beta1.ModprobeSpec) (*kernel.Driver, error)
	Load(ctx context.Context, driver *kernel.Driver) (ignored []string, err error)
	Unload(ctx context.Context, driver *kernel.Driver) error
	Remove(name string) error
	Restore(ctx context.Context, name string) error
}

// Images is where kmod images come from. imagecache.Cache documents the methods.
type Images interface {
	Fetch(ctx context.Context, request imagecache.Request) (imagecache.Image, error)
	Has(image imagecache.Image) bool
	Collect(inUse []imagecache.Image, now time.Time) error
}

// Host is the node's disk. host.Disk documents the methods.
type Host interface {
	CheckFirmware(image, dir string) error
	InstallFirmware(owner v1beta1.ModuleRef, image, dir string) error
	RemoveFirmware(owner v1beta1.ModuleRef) error
	Blacklist(owner v1beta1.ModuleRef, modules []string) error
}

// Node is all that a Worker acts on.
type Node struct {
	Kernel  Kernel
	Images  Images
	Host    Host
	Journal Store
	// Report writes the status of the config that it is given.
	Report func(context.Context, *v1beta1.NodeModulesConfig) error
	Log    *slog.Logger
	// Unmanaged makes the worker report, and change nothing.
	Unmanaged bool
}

// Worker is the worker of one node, for one boot.
type Worker struct {
	Node
	wake, changed chan struct{}
	tasks         sync.WaitGroup

	mu      sync.Mutex // guards what follows, and is never held while a task waits
	journal journal
	saved   []byte
	// config is the latest that was seen, or nil.
	config *v1beta1.NodeModulesConfig
	// unscheduled is true from a change until the loop has looked at it.
	unscheduled bool
	// restoreTries counts the failures to put back each displaced module.
	restoreTries map[string]int
	// nextDriftCheck and nextCollection are when those are due.
	nextDriftCheck, nextCollection time.Time
}

// New returns a Worker that carries on from the node's journal.
func New(node Node) (*Worker, error) {
	data, err := node.Journal.Read()
	if err != nil {
		return nil, err
	}
	j, err := decodeJournal(data)
	if errors.Is(err, errDamagedJournal) {
		node.Log.Error("starting from the last report instead of the journal", "error", err)
	} else if err != nil {
		return nil, err
	}
	w := &Worker{
		Node: node, journal: j, saved: data,
		restoreTries: map[string]int{}, wake: make(chan struct{}, 1), changed: make(chan struct{}, 1),
	}
	w.journal.resume(node.Kernel.Boot())
	return w, nil
}

// Run works until ctx ends, and then waits for the tasks under way. It unloads nothing on its way out.
func (w *Worker) Run(ctx context.Context) {
	defer w.tasks.Wait()
	w.tasks.Go(func() { w.report(ctx) })
	offlineFrom := time.Now().Add(specTimeout)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
		case <-timer.C:
		}
		w.mu.Lock()
		next := offlineFrom
		if now := time.Now(); ctx.Err() == nil && (w.config != nil || !now.Before(offlineFrom)) {
			next, w.unscheduled = w.schedule(ctx, now), false
		}
		w.mu.Unlock()
		signal(w.changed)
		timer.Reset(time.Until(next))
	}
}

// Ping returns as soon as the loop could run. It hangs while the worker is stuck, and not while a pull or a load is.
func (w *Worker) Ping() {
	w.mu.Lock()
	defer w.mu.Unlock()
}

// locked runs change under the lock, and then writes the journal.
func (w *Worker) locked(change func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	return w.save()
}

// save writes the journal if it has changed. After a failure, the next call tries again.
func (w *Worker) save() error {
	data, err := json.Marshal(&w.journal)
	if err == nil && !bytes.Equal(data, w.saved) {
		err = w.Journal.Write(data)
	}
	if err != nil {
		return statusmsg.Errorf(v1beta1.ReasonHostError, "writing the journal: %w", err)
	}
	w.saved = data
	return nil
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
