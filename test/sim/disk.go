package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// Images is a source of images in memory. It uses an image's name as the image's root directory.
type Images struct {
	// While Down is true, every pull fails. It may be nil.
	Down *atomic.Bool
	// Credentials is asked for an image whose name contains "private". The pull fails only if the Module has
	// logins, and they have not reached the node.
	Credentials func(ctx context.Context, key string) credentials.Set
}

// Fetch implements worker.Images.
func (i Images) Fetch(ctx context.Context, request imagecache.Request) (imagecache.Image, error) {
	if i.Down != nil && i.Down.Load() {
		return imagecache.Image{}, fmt.Errorf("cannot pull %s: %w", request.Reference, syscall.ECONNREFUSED)
	}
	if strings.Contains(request.Reference, "missing") {
		return imagecache.Image{}, fmt.Errorf("cannot pull %s: the image is not there", request.Reference)
	}
	if strings.Contains(request.Reference, "private") {
		if set := i.Credentials(ctx, request.PullSecret); set.LoginsVersion != "" && len(set.Logins) == 0 {
			return imagecache.Image{}, fmt.Errorf("cannot pull %s: no login: %q", request.Reference, set.Problems)
		}
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(request.Reference)))
	return imagecache.Image{Digest: digest, Root: request.Reference}, nil
}

// Has implements worker.Images. No image is ever removed.
func (Images) Has(image imagecache.Image) bool { return image.Root != "" }

// Collect implements worker.Images.
func (Images) Collect([]imagecache.Image, time.Time) error { return nil }

// File is a worker.Store in memory.
type File struct {
	content atomic.Pointer[[]byte]
}

// Read implements worker.Store.
func (f *File) Read() ([]byte, error) {
	if content := f.content.Load(); content != nil {
		return *content, nil
	}
	return nil, nil
}

// Write implements worker.Store.
func (f *File) Write(data []byte) error {
	f.content.Store(&data)
	return nil
}

// The keys of Disk.Files for what concerns the next boot.
const (
	UnitFile     = "unit"
	SentinelFile = "sentinel"
)

// Disk is what a node keeps through a reboot: the journal, firmware, blacklists and the systemd unit.
type Disk struct {
	// Key is the worker's private key.
	Key File

	full    atomic.Bool
	mu      sync.Mutex
	journal []byte
	files   map[string]string
}

// Files returns what is on the disk apart from the journal.
// The keys are "firmware ns/name", "blacklist ns/name", UnitFile and SentinelFile.
func (d *Disk) Files() map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.files)
}

// Read implements worker.Store.
func (d *Disk) Read() ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.journal, nil
}

// Write implements worker.Store.
func (d *Disk) Write(data []byte) error {
	if d.full.Load() {
		return syscall.ENOSPC
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.journal = data
	return nil
}

// CheckFirmware implements worker.Host. No two images have a file of the same name.
func (d *Disk) CheckFirmware([]v1beta1.ModuleRef, string, string) error { return nil }

// CheckSearchPath implements worker.Host. No one else installs firmware.
func (d *Disk) CheckSearchPath() error { return nil }

// InstallFirmware implements worker.Host. Every image has firmware.
func (d *Disk) InstallFirmware(owner v1beta1.ModuleRef, image, _ string) error {
	return d.set("firmware "+owner.String(), image)
}

// RemoveFirmware implements worker.Host.
func (d *Disk) RemoveFirmware(owner v1beta1.ModuleRef) error {
	return d.set("firmware "+owner.String(), "")
}

// Blacklist implements worker.Host.
func (d *Disk) Blacklist(owner v1beta1.ModuleRef, modules []string) error {
	return d.set("blacklist "+owner.String(), strings.Join(modules, " "))
}

// InstallUnit implements worker.Boot. Every node runs systemd.
func (d *Disk) InstallUnit() error { return d.set(UnitFile, "installed") }

// RemoveUnit implements worker.Boot.
func (d *Disk) RemoveUnit() error { return d.set(UnitFile, "") }

// RequestReboot implements worker.Boot.
func (d *Disk) RequestReboot(isRequested bool) error {
	if isRequested {
		return d.set(SentinelFile, "requested")
	}
	return d.set(SentinelFile, "")
}

func (d *Disk) set(name, content string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files == nil {
		d.files = map[string]string{}
	}
	d.files[name] = content
	if content == "" {
		delete(d.files, name)
	}
	return nil
}
