package worker

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

const (
	firstDelay = time.Second
	maxDelay   = 2 * time.Minute
	// maxCheapDelay is for tries that only look, and that someone waits for.
	maxCheapDelay = 10 * time.Second
	// firstDisruptiveDelay is for tries that take the host's own driver away for a moment.
	firstDisruptiveDelay = time.Minute
	// swapPatience is how long a node goes without a module in mid-swap, for a cause that may pass.
	swapPatience     = time.Minute
	maxMessageLength = 700
)

// The failures of a load are kept under its config's fingerprint, and the others under these.
const (
	unloadKey = "unload"
	tidyKey   = "tidy"
)

// progress is the part of a record that a restart may forget.
type progress struct {
	// staged holds the configs that are fetched and checked, by fingerprint.
	staged   map[string]*staged
	failures map[string]*failure
	// fetching is the fingerprint of the config that is being staged, or "".
	fetching    string
	cancelFetch context.CancelFunc
	// acting is the task that is changing the host, or nil.
	acting *task
	// releasing is true while the host's modules that the record claims are being put back.
	releasing bool
}

type staged struct {
	image imagecache.Image
	parts []kernel.Part
	// pullTime is zero for an image that the node knew.
	pullTime time.Duration
}

type failure struct {
	reason, message string
	// inStaging is true if the host was not touched.
	inStaging bool
	// since is when the tries began to fail.
	since   time.Time
	delay   time.Duration
	retryAt time.Time
}

func (p *progress) fail(key string, err error, fallbackReason string) *failure {
	f := &failure{reason: statusmsg.ReasonOf(err, fallbackReason), message: statusmsg.Clip(err.Error(), maxMessageLength), since: time.Now(), delay: firstDelay}
	if previous := p.failures[key]; previous != nil {
		f.delay = min(2*previous.delay, maxDelay)
		if !previous.inStaging {
			f.since = previous.since
		}
	}
	switch f.reason {
	case v1beta1.ReasonUnloadFailed, v1beta1.ReasonModuleConflict:
		f.delay = min(f.delay, maxCheapDelay)
	}
	f.postpone(f.delay)
	if p.failures == nil {
		p.failures = map[string]*failure{}
	}
	p.failures[key] = f
	return f
}

// postpone adds jitter, so that a fleet does not come back to a registry all at once.
func (f *failure) postpone(delay time.Duration) {
	f.delay = max(f.delay, delay)
	f.retryAt = time.Now().Add(wait.Jitter(f.delay, 0.2))
}

func (p *progress) mayTry(key string, now time.Time) bool {
	return p.failures[key] == nil || !now.Before(p.failures[key].retryAt)
}
