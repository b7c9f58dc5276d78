package imagecheck

import (
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// Kernel is what an image is checked against. A *modfile.Target is a running kernel. Predict uses a kernel of
// which only the release and the architecture are known.
type Kernel interface {
	// CheckMachine returns an error if the module is built for another architecture.
	CheckMachine(module *modfile.Info) error
	// CheckVersion returns an error if the kernel would load the module only with --force.
	CheckVersion(module *modfile.Info) error
}

// Check returns an error if a kernel cannot use the image. modules names the image's modules that the load will
// insert. On success, Check returns what their files say about them, by name.
func (i *Image) Check(kernel Kernel, modules []string) (map[string]*modfile.Info, error) {
	infos := map[string]*modfile.Info{}
	for _, name := range modules {
		info, err := i.checkModule(kernel, name)
		if err != nil {
			return nil, statusmsg.Errorf(v1beta1.ReasonIncompatibleModule, "module %s cannot be loaded: %w", name, err)
		}
		infos[name] = info
	}
	if dir := i.spec.FirmwareDir(); dir != "" {
		if _, err := Firmware(i.root, dir); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func (i *Image) checkModule(kernel Kernel, name string) (*modfile.Info, error) {
	info, err := modfile.ReadInfoFile(i.Files[name])
	if err != nil {
		return nil, err
	}
	if err := kernel.CheckMachine(info); err != nil {
		return nil, err
	}
	if isForced(i.spec) {
		return info, nil
	}
	return info, kernel.CheckVersion(info)
}

// isForced reports whether the spec tells modprobe to skip the kernel's version checks.
func isForced(spec *v1beta1.ModprobeSpec) bool {
	line := modprobe.LoadLine(spec)
	return line.Has("-f", "--force", "--force-vermagic", "--force-modversion")
}
