package worker_test

import (
	"context"
	"slices"
	"sync"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// traits gives the simulated kernel what only real modules have: dependencies, references, users and parameters.
type traits struct {
	mu sync.Mutex
	// dependencies are added to every load, before the modules that it names.
	dependencies []kernel.Part
	findings     kernel.Findings
	// links are the references that modules take while they are loaded.
	links []link
	// users are the processes that have a reference to the module "a".
	users    []kernel.User
	searches int
	// hostBinaries names the modules of which every image has the same binary as the host.
	hostBinaries []string
	// hanging is a module whose exit function does not return. Its removal blocks until killed is closed.
	hanging     string
	isUnloading bool
	killed      chan struct{}
}

type link struct {
	holder, held string
	references   int
}

// with runs do under the lock.
func (t *traits) with(do func(*traits)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	do(t)
}

func (t *traits) hangsInRemove(name string) bool {
	var killed chan struct{}
	t.with(func(t *traits) {
		if t.hanging == name {
			t.isUnloading, killed = true, t.killed
		}
	})
	if killed != nil {
		<-killed
	}
	return killed != nil
}

// Prepare gives each module the parameter "size". The images whose tag is "old" also have "legacy".
func (k killableKernel) Prepare(
	ctx context.Context, image string, spec *v1beta1.ModprobeSpec,
) (*kernel.PreparedLoad, error) {
	load, err := k.Kernel.Prepare(ctx, image, spec)
	if err != nil {
		return nil, err
	}
	k.n.traits.with(func(t *traits) {
		load.Findings = t.findings
		for _, p := range t.dependencies {
			p.Identity, p.Parameters = load.Parts[0].Identity, spec.Options[p.Name]
			load.Parts = slices.Insert(load.Parts, 0, p)
		}
	})
	known := []string{"size"}
	if image == "" {
		known = append(known, "hidden")
	}
	if image == "a:old" {
		known = append(known, "legacy")
	}
	load.Findings.KnownParameters = map[string][]string{}
	for i := range load.Parts {
		p := &load.Parts[i]
		p.UnknownParameters = modprobe.UnknownParameters(p.Parameters, known)
		load.Findings.KnownParameters[p.Name] = known
	}
	return load, nil
}

func (k killableKernel) Residents() (map[string]kernel.Resident, error) {
	residents, err := k.Kernel.Residents()
	k.n.traits.with(func(t *traits) {
		for name, resident := range residents {
			for _, l := range t.links {
				if _, isLoaded := residents[l.holder]; isLoaded && l.held == name {
					resident.Holders = append(resident.Holders, l.holder)
					resident.References += l.references
				}
			}
			if name == "a" {
				resident.References += len(t.users)
			}
			resident.Unloading = t.isUnloading && name == t.hanging
			residents[name] = resident
		}
	})
	return residents, err
}

func (k killableKernel) HostHasBinary(p *kernel.Part) (has bool) {
	k.n.traits.with(func(t *traits) { has = slices.Contains(t.hostBinaries, p.Name) })
	return has
}

// ConflictingParameters behaves like a module that rounds its parameters, so that sysfs never shows what was set.
func (k killableKernel) ConflictingParameters(p *kernel.Part) []string { return p.Parameters }

func (k killableKernel) Users(p *kernel.Part) (users []kernel.User) {
	k.n.traits.with(func(t *traits) {
		t.searches++
		if p.Name == "a" {
			users = t.users
		}
	})
	return users
}

func (k killableKernel) AnyUserRemains(users []kernel.User) (remains bool) {
	k.n.traits.with(func(t *traits) {
		for _, user := range t.users {
			remains = remains || slices.ContainsFunc(users, func(u kernel.User) bool { return u.PID == user.PID })
		}
	})
	return remains
}

// use makes these processes the only ones that use the module "a".
func (n *node) use(processes ...string) {
	n.traits.with(func(t *traits) {
		t.users = nil
		for _, name := range processes {
			t.users = append(t.users, kernel.User{PID: int(name[0]), Description: "process " + name})
		}
	})
}

func (n *node) link(holder, held string, references int) {
	n.traits.with(func(t *traits) { t.links = append(t.links, link{holder, held, references}) })
}

func (n *node) addDependency(p kernel.Part) {
	n.traits.with(func(t *traits) { t.dependencies = append(t.dependencies, p) })
}
