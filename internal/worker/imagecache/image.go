// Package imagecache keeps unpacked kmod images on a node, and knows their layout.
package imagecache

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Image is the part of an image that one config needs, unpacked on the node.
type Image struct {
	Digest string `json:"digest"`
	// Root is the directory that stands for the image's "/".
	Root string `json:"root"`
}

// Request asks for an image.
type Request struct {
	Reference string `json:"reference"`
	// Paths are the directories of the image to unpack.
	Paths      []string          `json:"paths"`
	PullPolicy corev1.PullPolicy `json:"pullPolicy"`

	Insecure              bool `json:"insecure,omitempty"`
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
	// PullSecret is the key of the workers' Secret that the pull may use.
	PullSecret string `json:"pullSecret,omitempty"`
}

// RequestFor returns the request for a config's image on a kernel.
func RequestFor(config *v1beta1.ModuleConfig, release, pullSecret string) Request {
	request := Request{
		Reference: config.Reference(), Paths: ModuleDirs(&config.Modprobe, release), PullPolicy: config.ImagePullPolicy,
		Insecure: config.InsecurePull, InsecureSkipTLSVerify: config.InsecureSkipTLSVerify, PullSecret: pullSecret,
	}
	if firmware := config.Modprobe.FirmwareDir(); firmware != "" {
		request.Paths = append(request.Paths, firmware)
	}
	if request.PullPolicy == "" {
		request.PullPolicy = corev1.PullIfNotPresent
		if strings.HasSuffix(request.Reference, ":latest") {
			request.PullPolicy = corev1.PullAlways
		}
	}
	return request
}

// ModuleDirs returns where an image may keep a kernel's modules: under the real
// release, or under the release less its "+", which is all that a mapping sees.
func ModuleDirs(spec *v1beta1.ModprobeSpec, release string) []string {
	base := path.Join(spec.Dir(), "lib", "modules")
	return slices.Compact([]string{path.Join(base, release), path.Join(base, v1beta1.KernelVersion(release))})
}

// Walk calls visit for each regular file under dir of an unpacked image, with its path
// relative to dir and its path on this host. Links are followed as they would be inside
// the image, so one that points at the host leads nowhere.
func Walk(root, dir string, visit func(relative, file string) error) error {
	start, err := securejoin.SecureJoin(root, dir)
	if err != nil {
		return err
	}
	w := walker{root: root, dir: dir, visit: visit}
	return w.walk("", []string{start})
}

// maxVisits bounds a walk: links to directories can make a small tree look endless.
const maxVisits = 200_000

type walker struct {
	root, dir string
	visit     func(relative, file string) error
	visits    int
}

// walk reads the last of ancestors.
func (w *walker) walk(relative string, ancestors []string) error {
	entries, err := os.ReadDir(ancestors[len(ancestors)-1])
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if w.visits++; w.visits > maxVisits {
			return errors.New("the image's links lead to too many files")
		}
		name := path.Join(relative, entry.Name())
		if name == "build" || name == "source" {
			continue // by convention, the kernel's headers
		}
		file, err := securejoin.SecureJoin(w.root, path.Join(w.dir, name))
		var info fs.FileInfo
		if err == nil {
			info, err = os.Lstat(file)
		}
		switch {
		case err != nil:
			continue // a link that dangles or loops
		case info.Mode().IsRegular():
			err = w.visit(name, file)
		case info.IsDir() && !slices.Contains(ancestors, file):
			err = w.walk(name, append(ancestors, file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
