package sim

import (
	"errors"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

// This file has the parts of a node that only policies use. The host has a module of every name, unless the name
// contains "missing" or "builtin". The load of "hangs" never ends. A parameter's value is 0 at first. It is writable,
// unless its name contains "readonly" or "hidden", and the kernel refuses the value "bad".

// The keys of Disk.Files for the policies.
const (
	DenyFile = "deny"
	LoadFile = "load"
)

func originOf(name string) kernel.Origin {
	switch {
	case strings.Contains(name, "missing"):
		return kernel.Absent
	case strings.Contains(name, "builtin"):
		return kernel.BuiltIn
	}
	return kernel.Loadable
}

// Origins implements worker.Kernel.
func (k *Kernel) Origins(names []string) (map[string]kernel.Origin, error) {
	origins := map[string]kernel.Origin{}
	for _, name := range names {
		origins[name] = originOf(name)
	}
	return origins, nil
}

// Parameter implements worker.Kernel.
func (k *Kernel) Parameter(module, name string) kernel.Parameter {
	if strings.Contains(name, "hidden") {
		return kernel.Parameter{}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	value, isSet := k.parameters[module+"."+name]
	if !isSet {
		value = "0"
	}
	return kernel.Parameter{Value: value, IsReadable: true, IsWritable: !strings.Contains(name, "readonly")}
}

// SetParameter implements worker.Kernel.
func (k *Kernel) SetParameter(module, name, value string) error {
	if value == "bad" {
		return errors.New("the kernel has refused the value")
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.parameters[module+"."+name] = value
	return nil
}

// setParameters gives a part its parameters, if it is about to be inserted.
func (k *Kernel) setParameters(part *kernel.Part) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, isLoaded := k.modules[part.Name]; isLoaded {
		return
	}
	for _, parameter := range part.Parameters {
		name, value, _ := strings.Cut(parameter, "=")
		k.parameters[part.Name+"."+name] = value
	}
}

// Deny implements worker.Host.
func (d *Disk) Deny(modules []string) error {
	return d.keep(DenyFile, strings.Join(modules, " "))
}

// LoadAtEachBoot implements worker.Host.
func (d *Disk) LoadAtEachBoot(modules []v1beta1.ModprobeSpec) error {
	var words []string
	for i := range modules {
		words = append(append(words, modules[i].ModuleName), modules[i].Parameters...)
	}
	return d.keep(LoadFile, strings.Join(words, " "))
}

// keep writes a file only if it differs, so that it cannot fail then.
func (d *Disk) keep(name, content string) error {
	if d.Files()[name] == content {
		return nil
	}
	return d.set(name, content)
}
