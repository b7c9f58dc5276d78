package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

// modprobe reads its files in the order of their names. It uses a module's first install line, and the kernel takes
// the last value of a parameter.
const (
	denyFile    = "00-kernel-modules-policy.conf"
	optionsFile = "zz-kernel-modules-policy.conf"
	loadFile    = "kernel-modules-policy.conf"

	policyHeader = "# The kernel-modules worker keeps this file for the node's KernelModulePolicies.\n"
)

// Deny keeps the node's modprobe from loading these modules: by name, by alias, or as a dependency.
// An empty list removes the file.
func (d *Disk) Deny(modules []string) error {
	var config strings.Builder
	for _, module := range modules {
		if !modprobe.ValidName(module) {
			return fmt.Errorf("%q is not a valid name for a kernel module", module)
		}
		// modprobe skips the install command of a module that has soft dependencies. It reads only the first softdep
		// line, so an empty one hides those in the module itself.
		fmt.Fprintf(&config, "blacklist %[1]s\ninstall %[1]s /bin/false\nsoftdep %[1]s pre:\n", module)
	}
	return keepFile(filepath.Join(d.ModprobeDir, denyFile), config.String())
}

// LoadAtEachBoot makes the node load these modules at boot, with their parameters. An empty list removes the files.
func (d *Disk) LoadAtEachBoot(modules []v1beta1.ModprobeSpec) error {
	var names, options strings.Builder
	isInvalid := func(parameter string) bool { return !modprobe.ValidOption(parameter) }
	for i := range modules {
		name, parameters := modules[i].ModuleName, modules[i].Parameters
		if !modprobe.ValidName(name) || slices.ContainsFunc(parameters, isInvalid) {
			return fmt.Errorf("%q with the parameters %q is not a valid kernel module", name, parameters)
		}
		fmt.Fprintln(&names, name)
		if len(parameters) > 0 {
			fmt.Fprintln(&options, "options", name, strings.Join(parameters, " "))
		}
	}
	return errors.Join(
		keepFile(filepath.Join(d.ModprobeDir, optionsFile), options.String()),
		keepFile(filepath.Join(d.ModulesLoadDir, loadFile), names.String()),
	)
}

// keepFile writes a file only if it differs. If content is empty, it removes the file.
func keepFile(path, content string) (err error) {
	present, readErr := os.ReadFile(path)
	switch {
	case content == "" && errors.Is(readErr, fs.ErrNotExist), string(present) == policyHeader+content:
		return nil
	case content == "":
		err = errors.Join(os.Remove(path), durable.Sync(filepath.Dir(path)))
	default:
		err = os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil {
			err = durable.WriteFile(path, []byte(policyHeader+content))
		}
	}
	if err != nil {
		return fmt.Errorf("the worker cannot update %s on the node: %w", filepath.Base(path), err)
	}
	return nil
}
