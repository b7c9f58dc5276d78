// Package boot prepares a node's next boot. It installs the systemd unit that loads modules before the kubelet starts,
// it is the program that this unit runs, and it writes the file that asks kured for a reboot.
//
// The unit runs a copy of the worker's own image, so a load at boot is the same as any other. It needs no program of
// the node but systemd.
package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

const (
	unitName = "d8-kernel-modules.service"
	// wantsDir enables the unit. The rescue and emergency targets do not want it, so they boot without the modules.
	wantsDir = "multi-user.target.wants"
	// unitDirOnNode is what Files.UnitDir stands for.
	unitDirOnNode = "/etc/systemd/system"
)

// unitText needs the program's path, the arguments and the environment.
//
// No unit requires this one, so a failure stops nothing. It waits for udev, because udev would otherwise load an
// in-tree module just after it has been removed. It does not name the mounts that it needs: if one of them were on the
// network, the order would have a cycle, and systemd would break that by leaving out any of its units.
const unitText = `# The kernel-modules worker keeps this file while a Module on the node has loadAtBoot.
[Unit]
Description=Load the kernel modules of Kubernetes Modules
DefaultDependencies=no
After=local-fs.target systemd-modules-load.service systemd-udev-trigger.service
Wants=network-pre.target
Before=sysinit.target network-pre.target shutdown.target
Conflicts=shutdown.target
ConditionFileIsExecutable=%[1]s

[Service]
Type=notify
RemainAfterExit=yes
ExecStartPre=-/bin/udevadm settle --timeout=30
ExecStart=%[1]s %[2]s
Environment=%[3]s
SyslogIdentifier=d8-kernel-modules
TimeoutStartSec=150
TimeoutStopSec=5
# A modprobe that is still at work must be allowed to finish.
KillMode=process

[Install]
WantedBy=multi-user.target
`

// Files are a node's files for its next boot. If the worker is killed during any method, it is safe to call that
// method again. Two calls must not run at the same time.
type Files struct {
	// Image is the root directory of the worker's own container.
	Image string
	// Dir holds the copy of that image. It has the same path on the node.
	Dir string
	// UnitDir is where the worker reaches the node's /etc/systemd/system.
	UnitDir string
	// NodeRoot is the node's whole root directory.
	NodeRoot string
	// Environment has the settings that a load at boot needs, each as NAME=value without spaces.
	Environment []string

	// imageID is "" until the image has been read.
	imageID string
}

// InstallUnit installs and enables the unit, or brings it up to date. It does not start it.
func (f *Files) InstallUnit() error {
	if err := f.checkSystemd(); err != nil {
		return err
	}
	root, err := f.copyImage()
	if err == nil {
		err = f.writeUnit(fmt.Sprintf(unitText, filepath.Join(root, program), Launch, strings.Join(f.Environment, " ")))
	}
	if err == nil {
		err = f.removeCopiesExcept(root)
	}
	if err != nil {
		return fmt.Errorf("the worker cannot install the systemd unit: %w", err)
	}
	return nil
}

func (f *Files) checkSystemd() error {
	_, err := os.Stat(filepath.Join(f.NodeRoot, "run/systemd/system"))
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the node does not run systemd")
	} else if err != nil {
		return fmt.Errorf("the worker cannot see whether the node runs systemd: %w", err)
	}
	return nil
}

func (f *Files) writeUnit(text string) error {
	file, link := f.unitPaths()
	if target, _ := os.Readlink(file); target == os.DevNull {
		return errors.New("an administrator has masked " + unitName)
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	if present, _ := os.ReadFile(file); string(present) != text {
		if err := durable.WriteFile(file, []byte(text)); err != nil {
			return err
		}
	}
	err := os.Symlink(filepath.Join(unitDirOnNode, unitName), link)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return errors.Join(err, durable.Sync(filepath.Dir(link)))
}

// RemoveUnit removes all that InstallUnit has made. A mask is the administrator's, so it stays.
func (f *Files) RemoveUnit() error {
	file, link := f.unitPaths()
	for path, ownType := range map[string]fs.FileMode{link: fs.ModeSymlink, file: 0} {
		info, err := os.Lstat(path)
		if err != nil || info.Mode().Type() != ownType {
			continue
		}
		if err := errors.Join(os.Remove(path), durable.Sync(filepath.Dir(path))); err != nil {
			return fmt.Errorf("the worker cannot remove the systemd unit: %w", err)
		}
	}
	return os.RemoveAll(f.Dir)
}

func (f *Files) unitPaths() (file, link string) {
	return filepath.Join(f.UnitDir, unitName), filepath.Join(f.UnitDir, wantsDir, unitName)
}
