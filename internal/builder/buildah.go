package builder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// Buildah builds with chroot isolation on plain directories, which needs no privileged pod and no device.
// It writes the image to the disk and pushes nothing.
func Buildah(ctx context.Context, p *Pod, order *imageplan.Order, logins []credentials.Login) (v1.Image, error) {
	work := func(name string) string { return p.path(imageplan.WorkDir, name) }
	for name, content := range map[string]string{
		"context/Dockerfile": order.Build.Dockerfile,
		"policy.json":        `{"default": [{"type": "insecureAcceptAnything"}]}`,
		"registries.conf":    `unqualified-search-registries = ["docker.io"]`,
		"auth.json":          authFile(logins),
		"trusted-ca/ca.crt":  order.Network.TrustedCA,
	} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(work(name)), 0o755), os.WriteFile(work(name), []byte(content), 0o644)); err != nil {
			return nil, err
		}
	}

	args := []string{
		"--root=" + work("storage"), "--runroot=" + work("run"), "--storage-driver=vfs", "build", "--isolation=chroot",
		"--signature-policy=" + work("policy.json"), "--authfile=" + work("auth.json"), "--tag=oci:" + work("image"),
		"--tls-verify=" + strconv.FormatBool(!order.Build.InsecureBase),
		"--format=docker", // OCI's has no SHELL, which Dockerfiles use
	}
	for _, arg := range order.Build.Args {
		args = append(args, "--build-arg="+arg.Name+"="+arg.Value)
	}
	mounts, err := p.mounts(order)
	if err != nil {
		return nil, err
	}
	for _, inBuild := range slices.Sorted(maps.Keys(mounts)) {
		args = append(args, "--volume="+mounts[inBuild]+":"+inBuild+":ro")
	}

	cmd := exec.CommandContext(ctx, "buildah", append(args, work("context"))...)
	cmd.Stdout, cmd.Stderr = p.Log, p.Log
	cmd.Env = append(os.Environ(), "CONTAINERS_REGISTRIES_CONF="+work("registries.conf"), "SSL_CERT_DIR=/etc/ssl/certs:"+work("trusted-ca"))
	if proxy := order.Network.Proxy; proxy != nil {
		for name, value := range map[string]string{"HTTP_PROXY": proxy.HTTPProxy, "HTTPS_PROXY": proxy.HTTPSProxy, "NO_PROXY": strings.Join(proxy.NoProxy, ",")} {
			cmd.Env = append(cmd.Env, name+"="+value, strings.ToLower(name)+"="+value)
		}
	}
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("buildah: %w", err)
	}
	return onlyImage(work("image"))
}

// mounts returns, for each path that the Dockerfile's steps are given, the pod's path.
func (p *Pod) mounts(order *imageplan.Order) (map[string]string, error) {
	mounts := map[string]string{imageplan.HostModulesDir: p.path(imageplan.HostModulesDir)}
	if order.Network.TrustedCA != "" {
		mounts["/run/trusted-ca"] = p.path(imageplan.WorkDir, "trusted-ca")
	}
	for _, name := range order.Build.Secrets {
		mounts["/run/secrets/"+name] = p.path(imageplan.BuildSecretsDir, name)
	}
	kernel := order.Build.HeadersOf
	if kernel == "" {
		return mounts, nil
	}
	if _, err := os.Lstat(p.path(imageplan.HostModulesDir, kernel, "build")); err != nil {
		return nil, fmt.Errorf("the node has no headers: /lib/modules/%s/build is not there", kernel)
	}
	mounts["/lib/modules/"+kernel] = p.path(imageplan.HostModulesDir, kernel)
	// One by one, so that a Dockerfile can still write to /usr/src.
	entries, err := os.ReadDir(p.path(imageplan.HostSourcesDir))
	for _, entry := range entries {
		if entry.IsDir() {
			mounts["/usr/src/"+entry.Name()] = p.path(imageplan.HostSourcesDir, entry.Name())
		}
	}
	return mounts, err
}

// authFile keeps the first login for each scope, because Buildah tries only one.
func authFile(logins []credentials.Login) string {
	type entry struct {
		Auth          []byte `json:"auth"`
		IdentityToken string `json:"identitytoken,omitempty"`
	}
	auths := map[string]entry{}
	for _, login := range slices.Backward(logins) {
		auths[login.Scope] = entry{[]byte(login.Username + ":" + login.Password), login.IdentityToken}
	}
	data, _ := json.Marshal(map[string]map[string]entry{"auths": auths})
	return string(data)
}

func onlyImage(dir string) (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	if len(manifest.Manifests) != 1 {
		return nil, fmt.Errorf("buildah wrote %d images", len(manifest.Manifests))
	}
	return index.Image(manifest.Manifests[0].Digest)
}
