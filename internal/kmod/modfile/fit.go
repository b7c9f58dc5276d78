package modfile

import (
	"debug/elf"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Target is a kernel that modules are checked against.
type Target struct {
	Release string
	Machine elf.Machine
	// Sample is one of the kernel's own modules that needs no other, or nil if the node has none.
	// The kernel shows neither its vermagic nor its symbols' checksums, and this has both.
	Sample *Info
}

// CheckMachine refuses a module for another architecture, which not even --force would load.
func (t *Target) CheckMachine(module *Info) error {
	if module.Machine != t.Machine {
		return fmt.Errorf("it is built for %s, and the node is %s", Architecture(module.Machine), Architecture(t.Machine))
	}
	return nil
}

// CheckVersion refuses what the kernel would. Where symbols have checksums, the
// kernel goes by those and ignores the release, which is what lets a kABI-compatible module load.
func (t *Target) CheckVersion(module *Info) error {
	if module.Vermagic == "" {
		return nil // whether this loads depends on the kernel's configuration
	}
	release, features, _ := strings.Cut(module.Vermagic, " ")
	kernelVermagic := t.Release + " " + features
	if t.Sample != nil {
		_, kernelFeatures, _ := strings.Cut(t.Sample.Vermagic, " ")
		kernelVermagic = t.Release + " " + kernelFeatures
	}
	compared := module.Vermagic
	if module.Versioned && (t.Sample == nil || t.Sample.Versioned) {
		compared = t.Release + " " + features
	}
	if strings.TrimSpace(compared) != strings.TrimSpace(kernelVermagic) {
		return fmt.Errorf("its vermagic is %q, and the kernel's is %q", module.Vermagic, strings.TrimSpace(kernelVermagic))
	}
	if t.Sample == nil {
		return nil
	}
	for _, symbol := range slices.Sorted(maps.Keys(t.Sample.Checksums)) {
		if sum, uses := module.Checksums[symbol]; uses && sum != t.Sample.Checksums[symbol] {
			return fmt.Errorf("it is built for kernel %s, which disagrees with %s about the symbol %s", release, t.Release, symbol)
		}
	}
	return nil
}

var machines = map[string]elf.Machine{
	"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "ppc64le": elf.EM_PPC64, "s390x": elf.EM_S390, "riscv64": elf.EM_RISCV,
}

// Machine returns the ELF machine of one of Kubernetes' architectures.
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
