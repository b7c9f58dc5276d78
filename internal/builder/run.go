// Package builder is what runs in the pod of a Job: it builds or signs one image, and pushes it.
package builder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/kmod/signature"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
)

// Pod is the place in which an order is carried out.
type Pod struct {
	// Root stands for "/".
	Root string
	Log  io.Writer
	// Build turns a Dockerfile into an image. In a real pod it is Buildah.
	Build func(ctx context.Context, pod *Pod, order *imageplan.Order, logins []credentials.Login) (v1.Image, error)
}

// The kubelet keeps 4 KiB of a termination message, and a status has room for less.
const tailSize = 1000

// Run carries out the pod's order. The message is for the pod's status: the end of the log, or after a success a note.
func (p *Pod) Run(ctx context.Context) (message string, err error) {
	end := &tail{}
	logged := *p
	logged.Log = io.MultiWriter(p.Log, end)
	if message, err = logged.run(ctx); err != nil {
		logged.say("error: %v", err)
		message = end.String()
	}
	return message, err
}

func (p *Pod) run(ctx context.Context) (note string, err error) {
	var order imageplan.Order
	data, err := os.ReadFile(p.path(imageplan.OrderFile))
	if err == nil {
		err = json.Unmarshal(data, &order)
	}
	if err != nil {
		return "", fmt.Errorf("reading the order: %w", err)
	}
	client := &registry.Client{Network: order.Network, Logins: p.logins()}

	var image v1.Image
	if order.Build != nil {
		image, err = p.Build(ctx, p, &order, client.Logins)
	} else {
		image, err = p.sign(ctx, &order, client)
	}
	switch {
	case err != nil, image == nil:
		return "", err
	case order.To == nil:
		if err := contents.EachMatch(image, order.Files, func(string, string) error { return nil }); err != nil {
			return "", err
		}
		return contents.Verify(image, order.Expect)
	}
	if image, err = contents.WithOrigin(image, order.Origin); err != nil {
		return "", err
	}
	if err := client.Put(ctx, *order.To, image); err != nil {
		return "", fmt.Errorf("pushing %w", err)
	}
	p.say("pushed %s", order.To.Image)
	return "", nil
}

func (p *Pod) sign(ctx context.Context, order *imageplan.Order, client *registry.Client) (v1.Image, error) {
	key, err := os.ReadFile(p.path(imageplan.KeyFile))
	if err != nil {
		return nil, errors.New(`the Secret of sign.keySecret does not exist, or has no key "key"`)
	}
	certificate, err := os.ReadFile(p.path(imageplan.CertFile))
	if err != nil {
		return nil, errors.New(`the Secret of sign.certSecret does not exist, or has no key "cert"`)
	}
	signer, err := signature.NewSigner(key, certificate)
	if err != nil || order.Sign.From == nil {
		return nil, err
	}
	unsigned, err := client.Get(ctx, *order.Sign.From, order.Architecture)
	if err != nil {
		return nil, fmt.Errorf("pulling %w", err)
	}
	image, signed, err := contents.Sign(unsigned.Image, order.Files, signer)
	for _, file := range slices.Sorted(maps.Keys(signed)) {
		p.say("signed %s", file)
	}
	return image, err
}

// logins leaves out a Secret that is absent or unusable, as the kubelet does.
func (p *Pod) logins() []credentials.Login {
	var logins []credentials.Login
	dirs, _ := filepath.Glob(p.path(imageplan.PullSecretsDir, "*"))
	for _, dir := range dirs {
		secret := &corev1.Secret{Data: map[string][]byte{}}
		for _, key := range []string{corev1.DockerConfigJsonKey, corev1.DockerConfigKey} {
			if data, err := os.ReadFile(filepath.Join(dir, key)); err == nil {
				secret.Data[key] = data
			}
		}
		more, err := credentials.FromSecret(secret)
		if logins = append(logins, more...); err != nil {
			_, name, _ := strings.Cut(filepath.Base(dir), "-")
			p.say("warning: pull secret %s is absent or unusable: %v", name, err)
		}
	}
	return logins
}

func (p *Pod) path(elements ...string) string {
	return filepath.Join(p.Root, filepath.Join(elements...))
}

func (p *Pod) say(format string, args ...any) {
	_, _ = fmt.Fprintf(p.Log, format+"\n", args...)
}

// tail keeps the end of what is written to it.
type tail struct{ data []byte }

func (t *tail) Write(more []byte) (int, error) {
	t.data = append(t.data, more...)
	t.data = t.data[max(len(t.data)-tailSize, 0):]
	return len(more), nil
}

func (t *tail) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.data), ""))
	if _, wholeLines, ok := strings.Cut(text, "\n"); ok && len(t.data) == tailSize {
		return wholeLines
	}
	return text
}
