package accept

import (
	"cmp"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

// Images returns the image templates of a spec's loader.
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

// NeededLogins drops the logins for registries that none of the images is in:
// every worker can read what is gathered.
func NeededLogins(logins []credentials.Login, images []string) []credentials.Login {
	return slices.DeleteFunc(slices.Clone(logins), func(login credentials.Login) bool {
		return !slices.ContainsFunc(images, func(image string) bool {
			first, _, hasPath := strings.Cut(image, "/")
			if !hasPath {
				return login.ServesRegistry("docker.io")
			}
			if strings.Contains(first, "$") {
				return true // the registry depends on the node
			}
			named, err := reference.ParseNormalizedNamed(first + "/image")
			return err == nil && login.ServesRegistry(reference.Domain(named))
		})
	})
}
