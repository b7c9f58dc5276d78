package modfile

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Target is a running kernel against which modules are checked.
type Target struct {
	Release string
	Machine elf.Machine
	// Sample is one of the kernel's own modules that depends on no other. It is nil if the node has none.
	// A kernel does not show its vermagic or the checksums of its symbols, so the checks take them from this module.
	Sample *Info
}

// CheckMachine returns an error if a module is built for another architecture. Not even --force can load it then.
func (t *Target) CheckMachine(module *Info) error {
	if module.Machine != t.Machine {
		return fmt.Errorf("it is built for %s, and the node is %s",
			Architecture(module.Machine), Architecture(t.Machine))
	}
	return nil
}

// CheckVersion returns an error if the kernel would refuse a module because of its vermagic or its symbol checksums.
func (t *Target) CheckVersion(module *Info) error {
	if module.Vermagic == "" {
		return nil // The kernel's configuration decides whether such a module loads.
	}
	if err := t.checkVermagic(module); err != nil {
		return err
	}
	return t.checkChecksums(module)
}

// checkVermagic compares the two parts of a vermagic: the release, and the features that follow it.
// If both the module and the kernel have symbol checksums, the kernel ignores the release. That is why a module that
// was built for another release with the same ABI can load.
func (t *Target) checkVermagic(module *Info) error {
	kernelFeatures, kernelIsVersioned := module.features(), true
	if t.Sample != nil {
		kernelFeatures, kernelIsVersioned = t.Sample.features(), t.Sample.Versioned
	}
	releaseFits := module.Release() == t.Release || module.Versioned && kernelIsVersioned
	if releaseFits && module.features() == kernelFeatures {
		return nil
	}
	kernelVermagic := strings.TrimSpace(t.Release + " " + kernelFeatures)
	return fmt.Errorf("its vermagic is %q, and the kernel's is %q", module.Vermagic, kernelVermagic)
}

// checkChecksums compares the symbols that both the module and the sample use.
func (t *Target) checkChecksums(module *Info) error {
	if t.Sample == nil {
		return nil
	}
	for _, symbol := range slices.Sorted(maps.Keys(t.Sample.Checksums)) {
		if sum, used := module.Checksums[symbol]; used && sum != t.Sample.Checksums[symbol] {
			return fmt.Errorf("it is built for kernel %s, and the symbol %s is different in kernel %s",
				module.Release(), symbol, t.Release)
		}
	}
	return nil
}

var machines = map[string]elf.Machine{
	"amd64":   elf.EM_X86_64,
	"arm64":   elf.EM_AARCH64,
	"ppc64le": elf.EM_PPC64,
	"s390x":   elf.EM_S390,
	"riscv64": elf.EM_RISCV,
}

// Machine returns the ELF machine for an architecture as Kubernetes names it.
func Machine(architecture string) elf.Machine {
	return machines[architecture]
}

// Architecture returns Kubernetes' name for an ELF machine.
func Architecture(machine elf.Machine) string {
	for name, m := range machines {
		if m == machine {
			return name
		}
	}
	return machine.String()
}
