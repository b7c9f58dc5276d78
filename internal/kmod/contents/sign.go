package contents

import (
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kernelmodules/kernel-modules/internal/kmod/signature"
)

// Sign signs the kernel modules that the globs match, or all of them if there are no globs.
// It returns the image with the signed modules in one more layer, and the files of that layer.
func Sign(image v1.Image, globs []string, signer *signature.Signer) (v1.Image, Files, error) {
	signed := Files{}
	sign := func(inImage, file string) error {
		data, err := signer.SignFile(file)
		if err != nil {
			return fmt.Errorf("signing %s: %w", inImage, err)
		}
		signed[inImage] = File{Data: data}
		return nil
	}
	var err error
	if len(globs) == 0 {
		err = Each(image, sign)
	} else {
		err = EachMatch(image, globs, sign)
	}
	if err != nil {
		return nil, nil, err
	}
	image, err = signed.On(image)
	return image, signed, err
}
