package worker

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// refreshTimeout bounds how long a pull policy of Always may delay a load whose image is on the node.
const refreshTimeout = 30 * time.Second

// fetch is a config to stage.
type fetch struct {
	config  v1beta1.ModuleConfig
	request imagecache.Request
	// known is the image that this config last came to, if it has.
	known imagecache.Image
}

func (w *Worker) newFetch(r *record, config *v1beta1.ModuleConfig) *fetch {
	f := &fetch{config: *config, request: imagecache.RequestFor(config, w.journal.Boot.Release, r.Entry.PullSecret)}
	if r.Fetched.Fingerprint == config.Fingerprint() {
		f.known = r.Fetched.Image
	}
	for _, l := range []*load{r.Good, r.Current} {
		if l.is(config) {
			f.known = l.Image
		}
	}
	if r.Current.is(config) || r.Good.is(config) && !r.Good.is(&r.Entry.Config) {
		// A repair or a way back is to the very binary, wherever the tag points now.
		if f.request.PullPolicy == corev1.PullAlways {
			f.request.PullPolicy = corev1.PullIfNotPresent
		}
	}
	return f
}

// stage fetches a config's image and checks it, without touching the kernel.
func (w *Worker) stage(ctx context.Context, f *fetch) (*staged, error) {
	s := &staged{}
	if f.config.ContainerImage != "" {
		var err error
		started := time.Now()
		if s.image, err = w.image(ctx, f); err != nil {
			return nil, statusmsg.Errorf(v1beta1.ReasonImagePullFailed, "%w", err)
		}
		if s.image.Digest != f.known.Digest {
			s.pullTime = time.Since(started)
		}
	}
	driver, err := w.Kernel.Prepare(ctx, s.image.Root, &f.config.Modprobe)
	if err != nil {
		return nil, err
	}
	defer driver.Close()
	s.parts = driver.Parts
	if dir := f.config.Modprobe.FirmwareDir(); dir != "" {
		return s, w.Host.CheckFirmware(s.image.Root, dir)
	}
	return s, nil
}

// image prefers a load from what is on the node to no load at all.
func (w *Worker) image(ctx context.Context, f *fetch) (imagecache.Image, error) {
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

// recordFetch records the outcome of stage. The lock is held.
func (w *Worker) recordFetch(r *record, config *v1beta1.ModuleConfig, s *staged, err error) {
	fingerprint := config.Fingerprint()
	adopted := r.isAdopted() && r.Current.is(config)
	if err == nil && !adopted {
		err = w.journal.checkRoom(r, config, s.parts, w.Kernel)
	}
	if err != nil {
		f := r.fail(fingerprint, err, v1beta1.ReasonHostError)
		f.inStaging = true
		w.Log.Warn("failed", "module", r.Ref.String(), "reason", f.reason, "error", f.message)
		return
	}
	if f := r.failures[fingerprint]; f != nil && f.inStaging {
		delete(r.failures, fingerprint)
	}
	if adopted {
		w.completeAdopted(r, s)
		return
	}
	if r.staged == nil {
		r.staged = map[string]*staged{}
	}
	r.staged[fingerprint] = s
	if !r.Good.is(config) {
		r.Fetched = fetched{Fingerprint: fingerprint, Image: s.image}
	}
}
