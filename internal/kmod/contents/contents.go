// Package contents looks inside kmod images, and makes them, away from any node.
package contents

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// ErrUnfit marks a finding about an image, as against a failure to read it.
var ErrUnfit = errors.New("the image does not fit")

// Unpacked calls use with a directory that stands for the image's "/", and holds the given paths. The worker's limits apply.
func Unpacked(image v1.Image, paths []string, use func(root string) error) error {
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	openers := make([]unpack.Layer, len(layers))
	for i, layer := range layers {
		openers[i] = layer.Compressed
	}
	dir, err := os.MkdirTemp("", "kmod-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root := filepath.Join(dir, "root")
	if err := unpack.Image(openers, paths, root, unpack.DefaultLimits); err != nil {
		return err
	}
	return use(root)
}

// EachModule visits the modules under a directory of an unpacked image, with their paths in the image and on this host.
func EachModule(root, dir string, visit func(inImage, file string) error) error {
	err := imagecache.Walk(root, dir, func(relative, file string) error {
		if _, isModule := modfile.NameOf(relative); isModule {
			return visit(path.Join(dir, relative), file)
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Verify returns nil if the image has the module, built for the kernel. The note says what only that kernel can tell.
func Verify(image v1.Image, e *kmod.Expectation) (note string, err error) {
	dirs := imagecache.ModuleDirs(&e.Modprobe, e.Kernel)
	err = Unpacked(image, dirs, func(root string) error {
		files := map[string]string{}
		for _, dir := range slices.Backward(dirs) {
			if err := EachModule(root, dir, func(inImage, file string) error {
				name, _ := modfile.NameOf(inImage)
				files[name] = file
				return nil
			}); err != nil {
				return err
			}
		}
		if note, err = verify(e, files, dirs[0]); err != nil {
			return fmt.Errorf("%w: %w", ErrUnfit, err)
		}
		return nil
	})
	return note, err
}

func verify(e *kmod.Expectation, files map[string]string, dir string) (note string, err error) {
	needs := modprobe.Named(&e.Modprobe)
	main := modprobe.Canonical(e.Modprobe.ModuleName)
	if main != "" && files[main] == "" || !slices.ContainsFunc(needs, func(name string) bool { return files[name] != "" }) {
		return "", fmt.Errorf("it has no module %s in %s", statusmsg.JoinFirst(slices.Compact(slices.DeleteFunc(append([]string{main}, needs...),
			func(name string) bool { return name == "" || files[name] != "" })), 3, ", "), dir)
	}
	for i := 0; i < len(needs); i++ {
		file := files[needs[i]]
		if delete(files, needs[i]); file == "" {
			continue // the kernel may have it in its own tree
		}
		info, err := modfile.ReadInfoFile(file)
		if err == nil {
			err = (&modfile.Target{Machine: modfile.Machine(e.Architecture)}).CheckMachine(info)
		}
		if err != nil {
			return "", fmt.Errorf("module %s: %w", needs[i], err)
		}
		switch release := info.Release(); {
		case v1beta1.KernelVersion(release) == v1beta1.KernelVersion(e.Kernel):
		case info.Versioned && upstream(release) == upstream(e.Kernel):
			note = fmt.Sprintf("module %s is built for %s, and loads only if the kernel has kept its ABI", needs[i], release)
		default:
			return "", fmt.Errorf("module %s has the vermagic %q, which is not kernel %s", needs[i], info.Vermagic, e.Kernel)
		}
		needs = append(needs, info.Needs...)
	}
	return note, nil
}

// upstream returns the version that a distribution's releases share while it keeps their ABI.
func upstream(release string) string {
	version, _, _ := strings.Cut(release, "-")
	return version
}
