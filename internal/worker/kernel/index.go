package kernel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/imagecheck"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// The subdirectories of a load's lib/modules/<release>, by where their modules come from.
const (
	imageSubdir = "image"
	hostSubdir  = "host"
)

// buildIndex collects the image's modules in the load's working directory, adds the node's modules that they depend
// on, and runs depmod there.
//
// The image's own index is never given to modprobe. It may be missing or outdated, and modprobe would read its file
// modules.softdep as configuration, which can run commands.
func (s *System) buildIndex(
	ctx context.Context, load *PreparedLoad, image *imagecheck.Image, spec *v1beta1.ModprobeSpec,
) error {
	dir := s.moduleDir(load.workDir)
	imageDir, hostDir := filepath.Join(dir, imageSubdir), filepath.Join(dir, hostSubdir)
	if err := errors.Join(os.MkdirAll(imageDir, 0o700), os.Mkdir(hostDir, 0o700)); err != nil {
		return err
	}
	if err := image.UncompressTo(imageDir); err != nil {
		return err
	}
	if err := s.addHostModules(hostDir, neededNames(image, spec), image); err != nil {
		return err
	}
	// These two files tell modprobe which dependencies are built into the kernel.
	for _, name := range []string{"modules.builtin", "modules.order"} {
		if err := os.Symlink(filepath.Join(s.moduleDir(s.hostRoot), name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	_, err := s.run(ctx, load, "depmod", "-b", load.workDir, s.boot.Release)
	return err
}

// neededNames returns the modules that the spec names, and those on which any module of the image depends.
func neededNames(image *imagecheck.Image, spec *v1beta1.ModprobeSpec) []string {
	names := modprobe.Named(spec)
	// If the image lacks the main module by mistake, the node's own module of that name must not be loaded instead.
	if main := modprobe.Canonical(spec.ModuleName); !image.Lists(main) {
		names = slices.DeleteFunc(names, func(name string) bool { return name == main })
	}
	for name, file := range image.Files {
		names = append(names, image.Deps[name].Needs...)
		// An unreadable file matters only if it is to be loaded, and checkImage then reports it.
		if info, err := modfile.ReadInfoFile(file); err == nil {
			names = append(names, info.Needs...)
		}
	}
	return names
}

// addHostModules puts into dir the node's modules that are named in queue, and their dependencies.
// If the image has a module of the same name, the image's is used.
func (s *System) addHostModules(dir string, queue []string, image *imagecheck.Image) error {
	hostModules := s.moduleDir(s.hostRoot)
	available, err := modfile.ReadDeps(filepath.Join(hostModules, "modules.dep"))
	if err != nil {
		return err
	}
	for len(queue) > 0 {
		name := queue[0]
		queue = queue[1:]
		entry, ok := available[name]
		if !ok || image.Files[name] != "" {
			continue
		}
		delete(available, name)
		queue = append(queue, entry.Needs...)
		err := modfile.UncompressOrLink(filepath.Join(hostModules, entry.Path), filepath.Join(dir, name+".ko"))
		if err != nil {
			return fmt.Errorf("reading the node's module %s: %w", name, err)
		}
	}
	return nil
}

// moduleDir returns the directory under root in which modprobe looks for this kernel's modules.
func (s *System) moduleDir(root string) string {
	return filepath.Join(root, "lib", "modules", s.boot.Release)
}
