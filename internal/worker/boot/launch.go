package boot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"golang.org/x/sys/unix"

	"github.com/kernelmodules/kernel-modules/internal/worker/env"
)

// This file is the unit's main process. It runs on the node itself, where there is no container runtime yet.

// The worker's arguments at boot. systemd runs it with Launch, and that process runs it again with Load.
const (
	Launch = "launch-at-boot"
	Load   = "load-at-boot"
)

// loadTimeout limits how long the loads may hold up the boot. The worker in the pod finishes what is left.
const loadTimeout = 2 * time.Minute

// Run runs the loads, and then lets the boot go on. It returns when the probation has ended, or when ctx ends, as it
// does at a shutdown.
func Run(ctx context.Context, probation Probation) error {
	loadErr := runInCopy(ctx)
	_, notifyErr := daemon.SdNotify(false, daemon.SdNotifyReady)
	select {
	case <-ctx.Done():
	case <-time.After(ProbationTime):
	}
	return errors.Join(loadErr, notifyErr, probation.End())
}

// runInCopy runs the worker in the copy of its image that this program is a part of, with the mounts of its pod.
func runInCopy(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	root := strings.TrimSuffix(self, program)
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, Load)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = "/", os.Stderr, &syscall.SysProcAttr{Chroot: root}
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 2*time.Second

	result := make(chan error)
	go func() {
		// The mount namespace belongs to this thread and its children. The thread is never unlocked, so it ends with
		// the goroutine.
		runtime.LockOSThread()
		err := mountAsPod(root)
		if err == nil {
			err = cmd.Run()
		}
		result <- err
	}()
	if err := <-result; err != nil {
		return fmt.Errorf("loading the modules: %w", errors.Join(err, ctx.Err()))
	}
	return nil
}

func mountAsPod(root string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	// Each command of a modprobedDir mounts file systems of its own on these directories.
	for _, dir := range []string{"/etc/modprobe.d", "/tmp"} {
		if err := os.MkdirAll(root+dir, 0o755); err != nil {
			return err
		}
	}
	mounts := []struct{ from, to string }{
		{root, "/"},
		{env.StateDir, env.StateDir},
		{"/proc", "/proc"},
		{"/sys", "/sys"},
		{"/dev", "/dev"},
		{os.Getenv(env.HostFirmwareDir), env.FirmwareDir},
	}
	for _, m := range mounts {
		target := filepath.Join(root, m.to)
		err := errors.Join(os.MkdirAll(m.from, 0o755), os.MkdirAll(target, 0o755))
		if err == nil {
			err = unix.Mount(m.from, target, "", unix.MS_BIND|unix.MS_REC, "")
		}
		if err != nil {
			return fmt.Errorf("mounting %s: %w", m.from, err)
		}
	}
	return nil
}
