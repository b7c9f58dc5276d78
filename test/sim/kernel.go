// Package sim simulates nodes. It runs the real worker with a kernel, an image source and a disk that are in memory.
//
// Any image works, unless its name contains one of these words:
//
//   - "missing": it cannot be pulled.
//   - "private": its pull waits for the Module's logins, if there are any. This needs a Fleet.
//   - "broken": it cannot be loaded.
//   - "busy": it cannot be unloaded.
//   - "slow": it takes ten seconds to load.
//   - "panic": its load reboots the node. This needs a Fleet or a PanickingKernel.
package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

const slowLoad = 10 * time.Second

// Kernel is a kernel in memory, for one boot.
type Kernel struct {
	boot kernel.Boot

	mu sync.Mutex
	// modules holds the image of each loaded module, or "" for one of the host's own.
	modules map[string]string
	held    map[string]bool
	history []string
	// parameters has the values that are not 0, by module.name.
	parameters map[string]string
	// installed lists the node's other kernels.
	installed []string
}

// NewKernel returns a kernel that has just booted.
func NewKernel(boot kernel.Boot) *Kernel {
	return &Kernel{boot: boot, modules: map[string]string{}, held: map[string]bool{}, parameters: map[string]string{}}
}

// History lists what has happened in this boot, as in "load name image" and "unload name".
func (k *Kernel) History() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.history)
}

// Hold makes a module busy, so that it cannot be unloaded, or ends that.
func (k *Kernel) Hold(name string, held bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.held[name] = held
}

// Boot implements worker.Kernel.
func (k *Kernel) Boot() kernel.Boot { return k.boot }

// SetInstalled says which kernels the node has installed, and reports whether that is a change.
func (k *Kernel) SetInstalled(releases ...string) (hasChanged bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	hasChanged = !slices.Equal(k.installed, releases)
	k.installed = releases
	return hasChanged
}

// Installed implements worker.Kernel.
func (k *Kernel) Installed() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.installed
}

// PrepareFor implements worker.Kernel. An image fits every kernel.
func (k *Kernel) PrepareFor(
	ctx context.Context, _, image string, spec *v1beta1.ModprobeSpec,
) (*kernel.PreparedLoad, error) {
	return k.Prepare(ctx, image, spec)
}

// Residents implements worker.Kernel.
func (k *Kernel) Residents() (map[string]kernel.Resident, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	residents := map[string]kernel.Resident{}
	for name := range k.modules {
		residents[name] = kernel.Resident{}
		if k.isBusy(name) {
			residents[name] = kernel.Resident{References: 1}
		}
	}
	return residents, nil
}

func (k *Kernel) isBusy(name string) bool {
	return k.held[name] || strings.Contains(k.modules[name], "busy")
}

// Identity implements worker.Kernel. The binaries of different images always differ.
func (k *Kernel) Identity(name string) kernel.Identity {
	k.mu.Lock()
	defer k.mu.Unlock()
	return kernel.Identity{SrcVersion: k.modules[name]}
}

// ConflictingParameters implements worker.Kernel. No module shows its parameters.
func (k *Kernel) ConflictingParameters(*kernel.Part) []string { return nil }

// Users implements worker.Kernel. What makes a module busy has no name.
func (k *Kernel) Users(*kernel.Part) []kernel.User { return nil }

// AnyUserRemains implements worker.Kernel.
func (k *Kernel) AnyUserRemains([]kernel.User) bool { return false }

// Prepare implements worker.Kernel. An image has every module that the spec names.
// A module called a_needs_b depends on the host's module b.
func (k *Kernel) Prepare(_ context.Context, image string, spec *v1beta1.ModprobeSpec) (*kernel.PreparedLoad, error) {
	load, parameters := &kernel.PreparedLoad{}, modprobe.Parameters(spec)
	for _, name := range modprobe.Named(spec) {
		if image == "" && originOf(name) == kernel.Absent {
			return nil, statusmsg.Errorf(v1beta1.ReasonModuleNotFound, "the node has no module %s", name)
		}
		if _, dependency, hasOne := strings.Cut(name, "_needs_"); hasOne {
			load.Parts = append(load.Parts, kernel.Part{
				Name: dependency, Identity: kernel.Identity{SrcVersion: image}, FromHost: true, Required: true,
			})
		}
		load.Parts = append(load.Parts, kernel.Part{
			Name: name, Identity: kernel.Identity{SrcVersion: image}, Parameters: parameters[name],
			FromHost: image == "", Named: true,
		})
	}
	if len(load.Parts) == 0 {
		return nil, errors.New("modprobe: FATAL: missing parameters")
	}
	return load, nil
}

// Load implements worker.Kernel. In a broken image, only the last module fails.
func (k *Kernel) Load(ctx context.Context, load *kernel.PreparedLoad) ([]string, error) {
	image := load.Parts[0].Identity.SrcVersion
	if image == "" && load.Parts[0].Name == "hangs" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if strings.Contains(image, "slow") {
		select {
		case <-time.After(slowLoad):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	for i, part := range load.Parts {
		if i == len(load.Parts)-1 && strings.Contains(image, "broken") {
			return nil, fmt.Errorf("modprobe: ERROR: could not insert '%s': No such device", part.Name)
		}
		k.setParameters(&part)
		k.Insert(part.Name, image)
	}
	return nil, nil
}

// Insert puts a module of an image into the kernel, unless one of that name is there.
func (k *Kernel) Insert(name, image string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, loaded := k.modules[name]; !loaded {
		k.modules[name] = image
		k.history = append(k.history, strings.TrimSpace("load "+name+" "+image))
	}
}

// Unload implements worker.Kernel. It removes nothing, so the worker goes on to call Remove.
func (k *Kernel) Unload(context.Context, *kernel.PreparedLoad) error { return nil }

// Remove implements worker.Kernel.
func (k *Kernel) Remove(name string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.isBusy(name) {
		return fmt.Errorf("module %s is in use", name)
	}
	if _, loaded := k.modules[name]; loaded {
		delete(k.modules, name)
		k.history = append(k.history, "unload "+name)
	}
	return nil
}

// RemoveWithCommands implements worker.Kernel. No image has commands.
func (k *Kernel) RemoveWithCommands(_ *kernel.PreparedLoad, name string) error {
	return k.Remove(name)
}

// HostHasBinary implements worker.Kernel. No image has a copy of the host's modules.
func (k *Kernel) HostHasBinary(*kernel.Part) bool { return false }

// Restore implements worker.Kernel. The host has a module of every name.
func (k *Kernel) Restore(_ context.Context, name string) error {
	k.Insert(name, "")
	return nil
}
