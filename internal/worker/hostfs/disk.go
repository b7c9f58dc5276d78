// Package hostfs makes and undoes the worker's changes to the node's disk: it installs firmware, and it writes
// blacklists to /etc/modprobe.d.
package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

// Disk is a node's disk. If the worker is killed during any method, it is safe to call that method again.
type Disk struct {
	// ModprobeDir is where the worker reaches the node's /etc/modprobe.d.
	ModprobeDir string
	// ModulesLoadDir is the same for /etc/modules-load.d.
	ModulesLoadDir string
	// FirmwareDir is where the firmware directory is mounted, and HostFirmwareDir is its path on the node.
	FirmwareDir, HostFirmwareDir string
	// SearchPathFile is the file in sysfs that holds the kernel's parameter firmware_class.path.
	SearchPathFile string
	// NodeRoot is the node's whole root directory. It need not be readable.
	NodeRoot string

	firmwareMu sync.Mutex
}

// Blacklist stops the node from loading the given modules at boot. An empty list removes owner's blacklist.
func (d *Disk) Blacklist(owner v1beta1.ModuleRef, modules []string) error {
	name := fmt.Sprintf("kernel-modules-%s.%s.conf", owner.Namespace, owner.Name)
	if filepath.Base(name) != name {
		return fmt.Errorf("%q is not a valid name for a Module", owner)
	}
	path := filepath.Join(d.ModprobeDir, name)
	if len(modules) == 0 {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return errors.Join(os.Remove(path), durable.Sync(d.ModprobeDir))
	}
	var config strings.Builder
	fmt.Fprintf(&config, "# Kept by the kernel-modules worker for Module %q.\n", owner)
	for _, module := range modules {
		if !modprobe.ValidName(module) {
			return fmt.Errorf("%q is not a valid name for a kernel module", module)
		}
		fmt.Fprintf(&config, "blacklist %s\n", module)
	}
	if err := os.MkdirAll(d.ModprobeDir, 0o755); err != nil {
		return err
	}
	return durable.WriteFile(path, []byte(config.String()))
}
