// Package kernel loads modules into the running Linux kernel, and asks it what it holds.
package kernel

import (
	"os"
	"slices"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
)

// Boot is one run of a kernel.
type Boot struct {
	ID      string `json:"id"`
	Release string `json:"release"`
}

// Identity tells one binary of a module from another of the same name.
type Identity = modfile.Identity

// Resident is a module that is in the kernel.
type Resident struct {
	// Holders are the modules that use it.
	Holders []string
	// References counts the holders and all other users, such as open files and mounts.
	References int
	// Permanent is true if the module has no way to exit.
	Permanent bool
}

// Part is one kernel module that a load inserts.
type Part struct {
	Name     string   `json:"name"`
	Identity Identity `json:"identity,omitzero"`
	// Parameters are those that the spec gives it.
	Parameters []string `json:"parameters,omitempty"`
	// FromHost is true if it comes from the node's own tree.
	FromHost bool `json:"fromHost,omitempty"`
	// Named is true if the spec names it, and false for a mere dependency.
	Named bool `json:"named,omitempty"`
}

// Incidental reports whether the part is a dependency from the node's own tree
// about which the spec says nothing. Any module of that name will do for it.
func (p *Part) Incidental() bool {
	return p.FromHost && !p.Named && len(p.Parameters) == 0
}

// Driver is a load that has been worked out and checked, and has touched nothing.
type Driver struct {
	// Parts are in the order in which they load.
	Parts []Part
	// Notes lists the parameters that will reach no module.
	Notes []string

	// source describes the image's module directory. It is empty for the node's own tree.
	source string
	// workDir holds modprobe's configuration and, for an image, the index of its modules.
	workDir      string
	load, unload []string
}

// Close removes the Driver's files.
func (d *Driver) Close() {
	if d.workDir != "" {
		_ = os.RemoveAll(d.workDir)
	}
}

func (d *Driver) has(name string) bool {
	return slices.ContainsFunc(d.Parts, func(p Part) bool { return p.Name == name })
}
