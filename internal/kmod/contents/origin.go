package contents

import (
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// OriginOf reads the labels that record the inputs from which an image was built and signed.
// If this project did not make the image, the result is empty.
func OriginOf(image v1.Image) (v1beta1.ImageOrigin, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return v1beta1.ImageOrigin{}, err
	}
	labels := config.Config.Labels
	return v1beta1.ImageOrigin{Build: labels[v1beta1.BuildOriginLabel], Sign: labels[v1beta1.SignOriginLabel]}, nil
}

// WithOrigin sets the labels that OriginOf reads. It overwrites any that the image inherited from its base.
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
