package images

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
)

// Two hooks share the images of the Modules, so that a slow registry delays only its own images.
const (
	// FastTimeout is how long the first hook waits for a registry. It takes the images that are new or being made.
	FastTimeout = 2 * time.Second
	// SlowTimeout is how long the second hook waits. It takes the images that have a problem,
	// and checks that the ready ones are still there.
	SlowTimeout = 20 * time.Second
)

// MaxLookups is how many images one run asks registries for at a time.
// It is high, so that slow registries do not keep the requests to fast ones from starting.
const MaxLookups = 512

// Open returns an image whose layers can be read for as long as ctx lasts.
func (b *Builds) Open(ctx context.Context, r *imageplan.Required, at oci.Location) (*registry.Image, error) {
	// The secrets are cached for other images, so this image's timeout must not apply to them.
	secrets, err := b.pullSecrets(context.WithoutCancel(ctx), r.Subject)
	if err != nil {
		return nil, fmt.Errorf("reading the pull secrets: %w", err)
	}
	client := &registry.Client{Network: b.settings.Network, Logins: secrets.Logins}
	image, err := client.Get(ctx, at, r.Recorded.Architecture)
	if errors.Is(err, oci.ErrDenied) && len(secrets.Problems) > 0 {
		err = fmt.Errorf("%w (%s)", err, strings.Join(secrets.Problems, "; "))
	}
	return image, err
}

func (b *Builds) lookup(ctx context.Context, r *imageplan.Required, at oci.Location) (imageplan.Found, error) {
	found, err := b.readOrigin(ctx, r, at)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%s: the registry does not answer in time", at.Image)
	}
	return found, err
}

func (b *Builds) readOrigin(ctx context.Context, r *imageplan.Required, at oci.Location) (imageplan.Found, error) {
	image, err := b.Open(ctx, r, at)
	if err != nil {
		return imageplan.Found{}, err
	}
	origin, err := contents.OriginOf(image.Image)
	if err != nil {
		// The error is not wrapped. The manifest exists, so a missing config must not count as an absent image.
		return imageplan.Found{}, fmt.Errorf("%s: reading its config: %s", at.Image, registry.Explain(err).Error())
	}
	return imageplan.Found{Digest: image.Resolved, Origin: origin}, nil
}

// IsLost reports whether the registry says that it no longer has an image that was ready.
// If the registry does not answer, the image does not count as lost.
func (b *Builds) IsLost(ctx context.Context, r *imageplan.Required) bool {
	ctx, cancel := context.WithTimeout(ctx, SlowTimeout)
	defer cancel()
	_, err := b.Open(ctx, r, imageplan.Pinned(r.Final(), r.Recorded.Digest))
	return errors.Is(err, oci.ErrAbsent)
}
