package accept

import (
	"cmp"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Images returns the image of each of a spec's kernel mappings, with its variables not yet replaced.
func Images(spec *v1beta1.ModuleSpec) []string {
	if spec == nil || spec.ModuleLoader == nil {
		return nil
	}
	top := &spec.ModuleLoader.Container
	var images []string
	for i := range top.KernelMappings {
		images = append(images, cmp.Or(top.KernelMappings[i].ContainerImage, top.ContainerImage))
	}
	return images
}
