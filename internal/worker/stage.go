package worker

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// refreshTimeout limits how long the pull policy Always may delay a load whose image is already on the node.
const refreshTimeout = 30 * time.Second

// fetch holds copies of everything that staging a config needs, so that it can run without the lock.
type fetch struct {
	config  v1beta1.ModuleConfig
	request imagecache.Request
	// otherRelease is set if the config is for a kernel that is not running.
	otherRelease string
	// known is the image that the worker last used for this config. It is empty if there is none.
	known imagecache.Image
}

func (w *Worker) newFetch(r *record, config *v1beta1.ModuleConfig) *fetch {
	f := &fetch{config: *config, request: imagecache.RequestFor(config, w.journal.Boot.Release, r.Entry.PullSecret)}
	switch {
	case r.Current.matches(config):
		f.known = r.Current.Image
	case r.LastGood.matches(config):
		f.known = r.LastGood.Image
	case r.Fetched.Fingerprint == config.Fingerprint():
		f.known = r.Fetched.Image
	default:
		f.known, _ = r.preparedImage(config)
	}
	// A repair or a fallback needs the binary that was loaded before, even if the tag now points to another image.
	isRepair := r.Current.matches(config)
	isFallback := r.LastGood.matches(config) && !r.LastGood.matches(&r.Entry.Config)
	if (isRepair || isFallback) && f.request.PullPolicy == corev1.PullAlways {
		f.request.PullPolicy = corev1.PullIfNotPresent
	}
	return f
}

// stage fetches a config's image and checks it. It does not change the kernel.
func (w *Worker) stage(ctx context.Context, f *fetch) (*staged, error) {
	s := &staged{}
	if f.config.ContainerImage != "" {
		started := time.Now()
		image, err := w.fetchImage(ctx, f)
		if err != nil {
			return nil, statusmsg.Errorf(v1beta1.ReasonImagePullFailed, "%w", err)
		}
		s.image = image
		if image.Digest != f.known.Digest {
			s.pullTime = time.Since(started)
		}
	}
	prepared, err := w.prepare(ctx, f, s.image)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	s.parts, s.findings = prepared.Parts, prepared.Findings
	return s, nil
}

func (w *Worker) prepare(ctx context.Context, f *fetch, image imagecache.Image) (*kernel.PreparedLoad, error) {
	if f.otherRelease != "" {
		return w.Kernel.PrepareFor(ctx, f.otherRelease, image.Root, &f.config.Modprobe)
	}
	return w.Kernel.Prepare(ctx, image.Root, &f.config.Modprobe)
}

// fetchImage returns a config's image. If the pull fails and the known image is still on the node, it returns that.
func (w *Worker) fetchImage(ctx context.Context, f *fetch) (imagecache.Image, error) {
	if f.known.Digest == "" || !w.Images.Has(f.known) {
		return w.Images.Fetch(ctx, f.request)
	}
	if f.request.PullPolicy != corev1.PullAlways {
		return f.known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	image, err := w.Images.Fetch(ctx, f.request)
	if err != nil {
		w.Log.Warn("using the image that is on the node", "image", f.request.Reference, "error", err)
		return f.known, nil
	}
	return image, nil
}

// recordFetch records the result of stage. The caller holds the lock.
func (w *Worker) recordFetch(r *record, config *v1beta1.ModuleConfig, s *staged, err error) {
	fingerprint := config.Fingerprint()
	if err == nil && !r.isLoadedWith(config) {
		err = w.journal.checkNotDenied(s)
	}
	if err != nil {
		w.recordStagingFailure(r, config, err)
		return
	}
	if f := r.failures[fingerprint]; f != nil && f.inStaging {
		delete(r.failures, fingerprint)
	}
	if r.isAdoptedWithoutImage() && r.Current.matches(config) {
		w.completeAdopted(r, s)
		return
	}
	if r.staged == nil {
		r.staged = map[string]*staged{}
	}
	r.staged[fingerprint] = s
	if !r.LastGood.matches(config) {
		r.Fetched = fetched{Fingerprint: fingerprint, Image: s.image}
	}
}

// recordStagingFailure records that a config cannot be used, before it has changed the node. The caller holds the lock.
func (w *Worker) recordStagingFailure(r *record, config *v1beta1.ModuleConfig, err error) {
	delete(r.staged, config.Fingerprint())
	f := r.recordFailure(config.Fingerprint(), err, v1beta1.ReasonHostError)
	f.inStaging = true
	w.logFailure(r, f)
}
