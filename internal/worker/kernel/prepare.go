package kernel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Prepare works out what a load would insert, and checks that it fits this kernel.
// image is the root of an unpacked image, or "" for the node's own tree.
func (s *System) Prepare(ctx context.Context, image string, spec *v1beta1.ModprobeSpec) (_ *Driver, err error) {
	config, err := modprobe.Config(spec)
	if err != nil {
		return nil, err
	}
	d, err := s.newDriver(config)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	root := s.hostRoot
	if image != "" {
		root = d.workDir
		if err := s.index(ctx, d, image, spec); err != nil {
			return nil, err
		}
	}
	load := modprobe.LoadLine(spec)
	d.load = append(d.flags(root), load.Args()...)
	if unload, custom := modprobe.UnloadLine(spec); custom {
		d.unload = append(d.flags(root), unload.Args()...)
	}
	if err := s.listParts(ctx, d, spec); err != nil {
		return nil, err
	}
	return d, s.checkParts(d, &load)
}

func (s *System) newDriver(config string) (*Driver, error) {
	dir, err := os.MkdirTemp(s.workDir, "")
	if err != nil {
		return nil, statusmsg.Errorf(v1beta1.ReasonHostError, "%w", err)
	}
	d := &Driver{workDir: dir}
	if err := os.WriteFile(filepath.Join(dir, "modprobe.conf"), []byte(config), 0o600); err != nil {
		d.Close()
		return nil, statusmsg.Errorf(v1beta1.ReasonHostError, "%w", err)
	}
	return d, nil
}

func (d *Driver) flags(root string) []string {
	return []string{"-C", filepath.Join(d.workDir, "modprobe.conf"), "-d", root}
}

func (s *System) moduleDir(root string) string {
	return filepath.Join(root, "lib", "modules", s.boot.Release)
}

func (s *System) imageModule(d *Driver, name string) string {
	return filepath.Join(s.moduleDir(d.workDir), "image", name+".ko")
}

// index gathers the image's modules, and those of the node that they need, and runs depmod over them.
// The image's own index is never used: it may be missing or stale, and modprobe would read its
// modules.softdep as configuration.
func (s *System) index(ctx context.Context, d *Driver, image string, spec *v1beta1.ModprobeSpec) error {
	tree, err := readImageTree(image, spec, s.boot.Release)
	if err != nil {
		return err
	}
	dir := s.moduleDir(d.workDir)
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, "image"), 0o700), os.Mkdir(filepath.Join(dir, "host"), 0o700)); err != nil {
		return err
	}
	needs := modprobe.Named(spec)
	// Without this, a slip in the image would quietly load the node's own module of that name.
	if main := modprobe.Canonical(spec.ModuleName); tree.files[main] == "" && tree.deps[main].path == "" {
		needs = slices.DeleteFunc(needs, func(name string) bool { return name == main })
	}
	for name, file := range tree.files {
		if err := placeUncompressed(file, s.imageModule(d, name)); err != nil {
			return statusmsg.Errorf(v1beta1.ReasonIncompatibleModule, "cannot unpack module %s: %w", name, err)
		}
		needs = append(needs, tree.deps[name].needs...)
		// An unreadable file matters only if it is loaded, and checkParts then says so.
		if info, err := modfile.ReadInfoFile(s.imageModule(d, name)); err == nil {
			needs = append(needs, info.Needs...)
		}
	}
	if err := s.addHostModules(dir, needs, tree); err != nil {
		return err
	}
	if _, err := s.run(ctx, d, "depmod", "-b", d.workDir, s.boot.Release); err != nil {
		return err
	}
	d.source = fmt.Sprintf("%s of the image, which holds: %s", tree.dir,
		cmp.Or(statusmsg.JoinFirst(slices.Sorted(maps.Keys(tree.files)), 10, ", "), "no modules"))
	return nil
}

func (s *System) addHostModules(dir string, needs []string, tree *imageTree) error {
	hostDir := s.moduleDir(s.hostRoot)
	host, err := readDeps(filepath.Join(hostDir, "modules.dep"))
	if err != nil {
		return err
	}
	for i := 0; i < len(needs); i++ {
		entry, ok := host[needs[i]]
		if !ok || tree.files[needs[i]] != "" {
			continue
		}
		delete(host, needs[i])
		needs = append(needs, entry.needs...)
		if err := placeUncompressed(filepath.Join(hostDir, entry.path), filepath.Join(dir, "host", needs[i]+".ko")); err != nil {
			return fmt.Errorf("reading the node's module %s: %w", needs[i], err)
		}
	}
	// With these, modprobe knows which dependencies are built into the kernel.
	for _, name := range []string{"modules.builtin", "modules.order"} {
		if err := os.Symlink(filepath.Join(hostDir, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// listParts asks modprobe's dry run, which alone knows aliases and soft dependencies.
func (s *System) listParts(ctx context.Context, d *Driver, spec *v1beta1.ModprobeSpec) error {
	output, err := s.run(ctx, d, "modprobe", append([]string{"--show-depends"}, d.load...)...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	named, parameters := modprobe.Named(spec), modprobe.Parameters(spec)
	var builtin []string
	for line := range strings.Lines(output) {
		switch fields := strings.Fields(line); {
		case len(fields) > 1 && fields[0] == "builtin":
			builtin = append(builtin, modprobe.Canonical(fields[1]))
		case len(fields) > 1 && fields[0] == "insmod":
			if name, ok := modfile.NameOf(fields[1]); ok && !d.has(name) {
				_, notInImage := os.Lstat(s.imageModule(d, name))
				d.Parts = append(d.Parts, Part{
					Name: name, Parameters: parameters[name], Named: slices.Contains(named, name), FromHost: errors.Is(notInImage, fs.ErrNotExist),
				})
			}
		}
	}
	missing := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return d.has(name) || slices.Contains(builtin, name) })
	switch {
	case err != nil && !strings.Contains(err.Error(), "not found"):
		return err
	case err == nil && len(d.Parts) > 0 && len(missing) == 1 && missing[0] == named[len(named)-1]:
		// The name is an alias, and modprobe lists what it stands for last.
		last := &d.Parts[len(d.Parts)-1]
		last.Named, last.Parameters = true, append(last.Parameters, parameters[missing[0]]...)
	case err != nil, len(missing) > 0 && len(builtin) == 0, len(missing) > 0 && len(d.Parts) > 0:
		return statusmsg.Errorf(v1beta1.ReasonModuleNotFound, "module %s is not in %s",
			strings.Join(missing, ", "), cmp.Or(d.source, "the node's /lib/modules/"+s.boot.Release))
	case d.source != "" && slices.Contains(builtin, modprobe.Canonical(spec.ModuleName)):
		return statusmsg.Errorf(v1beta1.ReasonForeignModule, "%s is built into the kernel, and cannot be replaced", spec.ModuleName)
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		if len(parameters[name]) > 0 && !d.has(name) && !slices.Contains(missing, name) {
			d.Notes = append(d.Notes, fmt.Sprintf("the parameters for %s are ignored: it is built into the kernel, or is no part of this load", name))
		}
	}
	return nil
}

func (s *System) checkParts(d *Driver, line *modprobe.CommandLine) error {
	forced := line.Has("-f", "--force", "--force-vermagic", "--force-modversion")
	for i := range d.Parts {
		part := &d.Parts[i]
		if part.FromHost {
			continue
		}
		target := s.target()
		info, err := modfile.ReadInfoFile(s.imageModule(d, part.Name))
		if err == nil {
			err = target.CheckMachine(info)
		}
		if err == nil && !forced {
			err = target.CheckVersion(info)
		}
		if err != nil {
			return statusmsg.Errorf(v1beta1.ReasonIncompatibleModule, "module %s cannot be loaded: %w", part.Name, err)
		}
		// The kernel goes by the name inside, also when the file was renamed.
		part.Name, part.Identity = cmp.Or(info.Name, part.Name), info.Identity
	}
	return nil
}
