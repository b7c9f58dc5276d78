package kernel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

const (
	// kmodPath is absolute, because another modprobe on the PATH may be busybox's.
	kmodPath = "/bin/kmod"
	// toolTimeout is generous: some drivers flash firmware while they load.
	toolTimeout = 10 * time.Minute
)

// System is the running kernel.
type System struct {
	boot     Boot
	hostRoot string
	workDir  string
	target   func() *modfile.Target
}

// NewSystem returns the running kernel. The node's lib/modules and etc are under
// hostRoot. workDir is emptied, and then used for short-lived files.
func NewSystem(hostRoot, workDir string) (*System, error) {
	id, idErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	release, releaseErr := os.ReadFile("/proc/sys/kernel/osrelease")
	if err := errors.Join(idErr, releaseErr, os.RemoveAll(workDir), os.MkdirAll(workDir, 0o700)); err != nil {
		return nil, err
	}
	s := &System{
		boot:     Boot{ID: string(bytes.TrimSpace(id)), Release: string(bytes.TrimSpace(release))},
		hostRoot: hostRoot, workDir: workDir,
	}
	s.target = sync.OnceValue(func() *modfile.Target {
		return &modfile.Target{Release: s.boot.Release, Machine: modfile.Machine(runtime.GOARCH), Sample: s.sample()}
	})
	return s, nil
}

// sample returns one of the kernel's own modules that needs no other, or nil.
func (s *System) sample() *modfile.Info {
	dir := s.moduleDir(s.hostRoot)
	deps, _ := readDeps(filepath.Join(dir, "modules.dep"))
	scratch := filepath.Join(s.workDir, "sample.ko")
	for _, name := range slices.Sorted(maps.Keys(deps)) {
		if len(deps[name].needs) > 0 || !strings.HasPrefix(deps[name].path, "kernel/") {
			continue
		}
		placed := placeUncompressed(filepath.Join(dir, deps[name].path), scratch)
		info, err := modfile.ReadInfoFile(scratch)
		_ = os.Remove(scratch)
		if placed == nil && err == nil && strings.HasPrefix(info.Vermagic, s.boot.Release+" ") {
			return info
		}
	}
	return nil
}

// Boot returns the kernel's release and the ID of this boot.
func (s *System) Boot() Boot {
	return s.boot
}

// Load runs modprobe. It returns the parameters that the kernel says it ignored.
func (s *System) Load(ctx context.Context, d *Driver) (ignored []string, err error) {
	log := followKernelLog()
	defer log.close()
	// A worker that is told to stop lets a load finish.
	_, err = s.run(context.WithoutCancel(ctx), d, "modprobe", d.load...)
	lines := about(d, log.read())
	if err != nil && len(lines) > 0 {
		return nil, fmt.Errorf("%w; the kernel says: %s", err, strings.Join(lines, "; "))
	}
	return slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, "unknown parameter") }), err
}

// Unload runs modprobe with the spec's own arguments for the unload, if it has any.
func (s *System) Unload(ctx context.Context, d *Driver) error {
	if d.unload == nil {
		return nil
	}
	_, err := s.run(context.WithoutCancel(ctx), d, "modprobe", d.unload...)
	return err
}

// Remove takes one module out of the kernel. "modprobe -r" would also take
// whatever that leaves unused, which may be another Module's or the host's.
func (s *System) Remove(name string) error {
	switch err := unix.DeleteModule(name, unix.O_NONBLOCK); {
	case err == nil, errors.Is(err, unix.ENOENT):
		return nil
	case errors.Is(err, unix.EAGAIN):
		return fmt.Errorf("module %s is in use", name)
	default:
		return fmt.Errorf("removing module %s: %w", name, err)
	}
}

// Restore loads a module of the node's own tree, with the options that the node configures for it.
func (s *System) Restore(ctx context.Context, name string) error {
	d, err := s.newDriver(s.hostOptions())
	if err != nil {
		return err
	}
	defer d.Close()
	_, err = s.run(context.WithoutCancel(ctx), d, "modprobe", append(d.flags(s.hostRoot), "--", name)...)
	return err
}

// hostOptions returns the node's "options" lines alone: its "install" lines would need a shell.
func (s *System) hostOptions() string {
	var options strings.Builder
	files, _ := filepath.Glob(filepath.Join(s.hostRoot, "etc", "modprobe.d", "*.conf"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		for line := range strings.Lines(strings.ReplaceAll(string(data), "\\\n", "")) {
			fields := strings.Fields(line)
			if len(fields) > 2 && fields[0] == "options" && modprobe.ValidName(fields[1]) && !strings.Contains(line, `\`) {
				options.WriteString(strings.TrimSpace(line) + "\n")
			}
		}
	}
	return options.String()
}

// run runs one of kmod's tools, with no environment: MODPROBE_OPTIONS would add arguments.
func (s *System) run(ctx context.Context, d *Driver, tool string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, kmodPath, args...)
	cmd.Args[0], cmd.Env, cmd.Stdout, cmd.Stderr = tool, []string{}, &stdout, &stderr
	err := cmd.Run()
	if err == nil {
		return stdout.String(), nil
	}
	// The directory's name is random, and the same fault should read the same on every try.
	message := strings.Join(strings.Fields(strings.ReplaceAll(stderr.String(), d.workDir, "")), " ")
	if message == "" || ctx.Err() != nil {
		message = fmt.Sprintf("%s: %v", tool, errors.Join(ctx.Err(), err))
	}
	return stdout.String(), statusmsg.Errorf(v1beta1.ReasonLoadFailed, "%s", message)
}
