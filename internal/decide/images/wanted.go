package images

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// This file decides which images the store keeps. Each function returns the images that its objects do not want.

// NotWantedByModules keeps the images that a Module's status lists, and those that are being made for it.
func NotWantedByModules(images []string, statuses []v1beta1.ImageStatus) []string {
	return without(images, func(image string) bool {
		for _, status := range statuses {
			isInProgress := status.State != v1beta1.ImageReady &&
				strings.HasPrefix(image, mapping.StoreImagePrefix(status.ImageKey))
			// With the unsigned image, another signature needs no new build.
			unsigned := mapping.StoreImage(status.ImageKey, v1beta1.ImageOrigin{Build: status.Origin.Build})
			if isInProgress || image == unsigned || image == mapping.StoreImage(status.ImageKey, status.Origin) {
				return true
			}
		}
		return false
	})
}

// NotWantedByPreflights keeps the images for a kernel that a PreflightValidation builds ahead of the nodes.
func NotWantedByPreflights(images []string, validations []*v1beta2.PreflightValidation) []string {
	return without(images, func(image string) bool {
		for _, p := range validations {
			if p.Spec.PushBuiltImage && strings.Contains(image, ":"+mapping.StoreTagPrefix(p.Spec.KernelVersion)) {
				return true
			}
		}
		return false
	})
}

// NotWantedByNodes keeps the images that a node has loaded or is to load. They may be those of an older revision.
func NotWantedByNodes(images []string, configs []*v1beta1.NodeModulesConfig) []string {
	inUse := sets.New[string]()
	for _, config := range configs {
		for i := range config.Spec.Modules {
			entry := &config.Spec.Modules[i]
			inUse.Insert(entry.Config.ContainerImage)
			if entry.Next != nil {
				inUse.Insert(entry.Next.ContainerImage)
			}
			for j := range entry.OtherKernels {
				inUse.Insert(entry.OtherKernels[j].Config.ContainerImage)
			}
		}
		for i := range config.Status.Modules {
			inUse.Insert(config.Status.Modules[i].Config.ContainerImage)
		}
	}
	return without(images, inUse.Has)
}

func without(images []string, isWanted func(image string) bool) []string {
	var rest []string
	for _, image := range images {
		if !isWanted(image) {
			rest = append(rest, image)
		}
	}
	return rest
}
