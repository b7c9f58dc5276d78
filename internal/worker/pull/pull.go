// Package pull fetches kmod images, from local archives and from registries.
package pull

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

var thisPlatform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// source is a place where images are.
type source interface {
	find(ctx context.Context, ref name.Reference) (*found, error)
}

// found is an image that a source has.
type found struct {
	digest string
	// copies each give the image's layers. A later one is tried if an earlier one fails.
	copies []func() ([]unpack.Layer, error)
}

// Puller holds a node's settings for pulls.
type Puller struct {
	// HostRoot is where the node's /etc is found.
	HostRoot string
	// ArchiveDir holds docker-save and OCI archives. It may be empty.
	ArchiveDir string
	ECR        ECR
	Limits     unpack.Limits
	// Dial opens the connections to registries, if it is set.
	Dial Dial
}

// Pull carries out an order, and returns the image's digest.
func (p *Puller) Pull(ctx context.Context, order imagecache.Order) (string, error) {
	request := &order.Job.Request
	ref, err := registry.ParseReference(request.Reference)
	if err != nil {
		return "", err
	}
	var failures []string
	for _, s := range p.sources(&order) {
		image, err := s.find(ctx, ref)
		if err == nil && !order.Job.Cached(image.digest) {
			err = p.unpack(image, &order.Job)
		}
		if err == nil {
			return image.digest, nil
		}
		if failures = append(failures, err.Error()); errors.Is(err, unpack.ErrLimit) {
			break
		}
	}
	if request.PullPolicy == corev1.PullNever {
		failures = append(failures, "it is not on the node, and imagePullPolicy is Never")
	} else {
		failures = append(failures, order.Credentials.Problems...)
	}
	return "", fmt.Errorf("cannot pull %s: %s", request.Reference, strings.Join(failures, "; "))
}

// sources treats an archive as the kubelet does an image that is present.
func (p *Puller) sources(order *imagecache.Order) []source {
	var local []source
	if p.ArchiveDir != "" {
		local = []source{archives(p.ArchiveDir)}
	}
	remote := &mirrored{puller: p, request: &order.Job.Request, logins: order.Credentials.Logins}
	switch order.Job.Request.PullPolicy {
	case corev1.PullNever:
		return local
	case corev1.PullAlways:
		return slices.Insert(local, 0, source(remote))
	default:
		return append(local, remote)
	}
}

func (p *Puller) unpack(image *found, job *imagecache.Job) error {
	err := errors.New("no host is configured to serve its layers")
	for _, open := range image.copies {
		var layers []unpack.Layer
		if layers, err = open(); err == nil {
			err = unpack.Image(layers, job.Request.Paths, job.Dir, p.Limits)
		}
		if err == nil {
			return nil
		}
		if err := errors.Join(err, os.RemoveAll(job.Dir)); errors.Is(err, unpack.ErrLimit) {
			return err
		}
	}
	return err
}
