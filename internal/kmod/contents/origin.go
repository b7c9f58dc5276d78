package contents

import (
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// OriginOf returns what an image says that it was made from. It is zero for one that was made elsewhere.
func OriginOf(image v1.Image) (v1beta1.ImageOrigin, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return v1beta1.ImageOrigin{}, err
	}
	labels := config.Config.Labels
	return v1beta1.ImageOrigin{Build: labels[v1beta1.BuildOriginLabel], Sign: labels[v1beta1.SignOriginLabel]}, nil
}

// WithOrigin labels an image, in place of any origin that it has from its base.
func WithOrigin(image v1.Image, origin v1beta1.ImageOrigin) (v1.Image, error) {
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := file.Config.DeepCopy()
	if config.Labels == nil {
		config.Labels = map[string]string{}
	}
	config.Labels[v1beta1.BuildOriginLabel], config.Labels[v1beta1.SignOriginLabel] = origin.Build, origin.Sign
	return mutate.Config(image, *config)
}
