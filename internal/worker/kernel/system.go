package kernel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

const (
	// kmodPath is the program behind modprobe, rmmod and depmod. The PATH is not used, because it may lead to busybox.
	kmodPath = "/bin/kmod"
	// toolTimeout is long, because some drivers update a device's firmware while they load.
	toolTimeout = 10 * time.Minute
)

// Options say where a System finds the node's files.
type Options struct {
	// NodeRoot is the node's whole root directory.
	NodeRoot string
	// Mounts has the node's lib/modules and etc. They are used if NodeRoot cannot be read.
	Mounts string
	// WorkDir is for temporary files. NewSystem empties it.
	WorkDir string
	// CommandTimeout limits each install and remove command.
	CommandTimeout time.Duration
}

// System is the running kernel.
type System struct {
	boot Boot
	// commandLine is the one with which the kernel was booted.
	commandLine    string
	node           nodeFiles
	workDir        string
	commandTimeout time.Duration
	// target returns what images are checked against. It reads the node's files only on the first call.
	target func() *modfile.Target
	// runTool is runKmod, except in tests.
	runTool func(ctx context.Context, tool string, args []string, stdout, stderr io.Writer) error
}

// NewSystem returns the running kernel.
func NewSystem(o Options) (*System, error) {
	id, idErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	release, releaseErr := os.ReadFile("/proc/sys/kernel/osrelease")
	commandLine, commandLineErr := os.ReadFile("/proc/cmdline")
	err := errors.Join(idErr, releaseErr, commandLineErr, os.RemoveAll(o.WorkDir), os.MkdirAll(o.WorkDir, 0o700))
	if err != nil {
		return nil, err
	}
	boot := Boot{ID: string(bytes.TrimSpace(id)), Release: string(bytes.TrimSpace(release))}
	s := &System{
		boot:           boot,
		commandLine:    string(commandLine),
		node:           findNodeFiles(o.NodeRoot, o.Mounts, boot.Release),
		workDir:        o.WorkDir,
		commandTimeout: o.CommandTimeout,
		runTool:        runKmod,
	}
	s.target = sync.OnceValue(s.readTarget)
	return s, nil
}

func (s *System) readTarget() *modfile.Target {
	return &modfile.Target{Release: s.boot.Release, Machine: modfile.Machine(runtime.GOARCH), Sample: s.sample()}
}

// Limitation returns an error if the System cannot read all of the node's files. It still works with those it can.
func (s *System) Limitation() error {
	return s.node.limitation
}

// sample returns one of the kernel's own modules that depends on no other, or nil if the node has none.
func (s *System) sample() *modfile.Info {
	tree, err := s.node.modules()
	if err != nil {
		return nil
	}
	_, packaged := tree.Names()
	for _, name := range packaged {
		if len(tree.Deps[name].Needs) > 0 {
			continue
		}
		info, err := s.readInfo(tree, name)
		if err == nil && strings.HasPrefix(info.Vermagic, s.boot.Release+" ") {
			return info
		}
	}
	return nil
}

// Boot returns the kernel's release and the ID of this boot.
func (s *System) Boot() Boot {
	return s.boot
}

// Unload runs modprobe with the spec's arguments for the unload. If the spec has none, it does nothing.
func (s *System) Unload(ctx context.Context, load *PreparedLoad) error {
	line, isSet := modprobe.UnloadLine(load.spec)
	if !isSet {
		return nil
	}
	_, err := s.run(context.WithoutCancel(ctx), load, "modprobe", load.args(line)...)
	return err
}

// Remove removes exactly one module from the kernel. It does not run "modprobe -r", because that would also remove
// the dependencies that become unused, and those may belong to another Module or to the host.
//
// The system call is made by rmmod, and not by the worker. If a module's exit function hangs, its caller cannot even be
// killed. A worker in that state would keep its lock on the node, and no other worker could start.
func (s *System) Remove(name string) error {
	var stderr strings.Builder
	err := s.runTool(context.Background(), "rmmod", []string{"--", name}, io.Discard, &stderr)
	if err == nil {
		return nil
	}
	residents, readErr := s.Residents()
	if _, isLoaded := residents[name]; readErr == nil && !isLoaded {
		return nil
	}
	message := strings.Join(strings.Fields(stderr.String()), " ")
	return fmt.Errorf("module %s cannot be removed: %s", name, cmp.Or(message, err.Error()))
}

// run runs modprobe or depmod for a load, and returns its standard output, even if it fails.
func (s *System) run(ctx context.Context, load *PreparedLoad, tool string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	var stdout, stderr strings.Builder
	err := s.runTool(ctx, tool, args, &stdout, &stderr)
	if err == nil {
		return stdout.String(), nil
	}
	message := strings.Join(strings.Fields(load.withoutWorkDir(stderr.String())), " ")
	if message == "" || ctx.Err() != nil {
		message = fmt.Sprintf("%s: %v", tool, errors.Join(ctx.Err(), err))
	}
	return stdout.String(), statusmsg.Errorf(v1beta1.ReasonLoadFailed, "%s", message)
}

func runKmod(ctx context.Context, tool string, args []string, stdout, stderr io.Writer) error {
	cmd := exec.CommandContext(ctx, kmodPath, args...)
	cmd.Args[0] = tool   // kmod chooses the tool by the name under which it is called.
	cmd.Env = []string{} // The variable MODPROBE_OPTIONS would add arguments.
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return cmd.Run()
}
