package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
	"github.com/kernelmodules/kernel-modules/internal/worker/policy"
)

// specTimeout is how long a starting worker waits for its NMC. After that, it loads what its journal lists.
const specTimeout = 5 * time.Second

// Worker is the worker of one node, for one boot.
type Worker struct {
	Node
	// wakeLoop makes Run look for work. wakeReporter makes report look for a change of the status.
	wakeLoop, wakeReporter chan struct{}
	tasks                  sync.WaitGroup

	// mu guards the fields below. A task never holds it while it waits for a pull or for modprobe.
	mu      sync.Mutex
	journal journal
	// saved is the journal as it was last written to the disk.
	saved []byte
	// config is the latest NMC that the worker has seen, or nil.
	config *v1beta1.NodeModulesConfig
	// configChanged is closed and replaced whenever config changes.
	configChanged chan struct{}
	key           storedKey
	// needsSchedule is true if something has changed, and the loop has not looked at it yet.
	needsSchedule bool
	// restoreFailures counts, for each displaced module, how often loading it again has failed.
	restoreFailures map[string]int
	// busy holds the modules that turned out to be in use only after their holders had been removed.
	busy map[string]kernel.Resident
	// nextDriftCheck and nextCollection are the times of the next comparison with the kernel, and of the next
	// removal of unused images. The zero time means at once.
	nextDriftCheck, nextCollection time.Time
	// nextSave is the time from which the loop writes the journal even though tasks are running.
	nextSave time.Time
	// installed lists the node's kernels, as of the last look at its disk.
	installed []string
	bootFiles bootFilesProgress
	policies  policyProgress

	// isFirstInBoot is true if neither a worker nor the systemd unit has run before this one, since the node booted.
	isFirstInBoot bool
	// isAtBoot is true if the systemd unit runs this worker.
	isAtBoot bool
}

// New returns a Worker that continues from the node's journal.
func New(node Node) (*Worker, error) {
	data, err := node.Journal.Read()
	if err != nil {
		return nil, err
	}
	j, err := decodeJournal(data)
	if errors.Is(err, errDamagedJournal) {
		node.Log.Error("starting from the last reported status instead of the journal", "error", err)
	} else if err != nil {
		return nil, err
	}
	key, err := readKey(node.Key)
	if err != nil {
		return nil, err
	}
	w := &Worker{
		Node:            node,
		key:             key,
		configChanged:   make(chan struct{}),
		wakeLoop:        make(chan struct{}, 1),
		wakeReporter:    make(chan struct{}, 1),
		journal:         j,
		saved:           data,
		restoreFailures: map[string]int{},
		busy:            map[string]kernel.Resident{},
	}
	w.installed, w.isFirstInBoot = node.Kernel.Installed(), j.Boot != node.Kernel.Boot()
	w.journal.resume(node.Kernel.Boot(), node.WentDownEarly)
	w.recognizeCopiesOfHost()
	w.policies.enforcer = policy.New(node.Kernel, node.Host, &w.journal.PolicyState, w.savePolicyState, node.Log)
	return w, nil
}

// Run works until ctx ends, and then waits for the running tasks. Stopping a worker does not unload anything.
func (w *Worker) Run(ctx context.Context) {
	defer w.withdrawSentinel()
	defer w.tasks.Wait()
	w.takeOverFromUnit()
	w.tasks.Go(func() { w.report(ctx) })
	specDeadline := time.Now().Add(specTimeout)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wakeLoop:
		case <-timer.C:
		}
		next := w.runOnce(ctx, specDeadline)
		signal(w.wakeReporter)
		timer.Reset(time.Until(next))
	}
}

// runOnce is one pass of the loop. It returns the time of the next pass.
func (w *Worker) runOnce(ctx context.Context, specDeadline time.Time) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	waitsForSpec := w.config == nil && now.Before(specDeadline)
	if waitsForSpec || ctx.Err() != nil {
		return specDeadline
	}
	w.needsSchedule = false
	return w.schedule(ctx, now)
}

// Ping is for the liveness probe. It blocks if the worker's loop is stuck. A slow pull or load does not block it.
func (w *Worker) Ping() {
	w.mu.Lock()
	defer w.mu.Unlock()
}

// updateJournal runs change under the lock, and then writes the journal.
//
// A caller that only records what has already happened may ignore the error, because the loop repeats the write.
func (w *Worker) updateJournal(change func()) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	return w.save()
}

// save writes the journal if it differs from what is on the disk. The caller holds the lock.
func (w *Worker) save() error {
	data, err := json.Marshal(&w.journal)
	if err == nil && !bytes.Equal(data, w.saved) {
		err = w.Journal.Write(data)
	}
	if err != nil {
		return statusmsg.Errorf(v1beta1.ReasonHostError, "the worker cannot write its journal on the node: %w", err)
	}
	w.saved = data
	return nil
}

// signal wakes the goroutine that waits on c. It never blocks.
func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
