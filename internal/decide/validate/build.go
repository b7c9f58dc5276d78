package validate

import (
	pathpkg "path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

func build(path *field.Path, b *v1beta1.Build) field.ErrorList {
	if b == nil {
		return nil
	}
	errs := requiredName(path.Child("dockerfileConfigMap"), b.DockerfileConfigMap)
	for i, arg := range b.BuildArgs {
		if arg.Name == "" {
			errs = append(errs, field.Required(path.Child("buildArgs").Index(i).Child("name"), ""))
		}
	}
	for i := range b.Secrets {
		errs = append(errs, requiredName(path.Child("secrets").Index(i), &b.Secrets[i])...)
	}
	return append(errs, selector(path.Child("selector"), b.Selector)...)
}

func sign(path *field.Path, s *v1beta1.Sign, ref v1beta1.ModuleRef, dir string) field.ErrorList {
	if s == nil {
		return nil
	}
	errs := requiredName(path.Child("keySecret"), s.KeySecret)
	errs = append(errs, requiredName(path.Child("certSecret"), s.CertSecret)...)
	errs = append(errs, image(path.Child("unsignedImage"), s.UnsignedImage, ref, sampleKernel)...)
	for i, template := range s.FilesToSign {
		at := path.Child("filesToSign").Index(i)
		file, err := mapping.Expand(template, ref, sampleKernel)
		if err == nil {
			_, err = pathpkg.Match(file, "")
		}
		switch {
		case err != nil:
			errs = append(errs, field.Invalid(at, template, err.Error()))
		case !strings.HasPrefix(pathpkg.Clean(file), strings.TrimSuffix(dir, "/")+"/"):
			errs = append(errs, field.Invalid(at, template, "must be under dirName, "+dir))
		}
	}
	return errs
}

// hasFilesToSign is given the sign sections of the container and of a mapping. It is enough if one of them names files,
// because a mapping's files are added to the container's.
func hasFilesToSign(path *field.Path, levels ...*v1beta1.Sign) field.ErrorList {
	var errs field.ErrorList
	for _, s := range levels {
		switch {
		case s == nil:
		case len(s.FilesToSign) > 0:
			return nil
		default:
			errs = field.ErrorList{field.Required(path, "sign needs filesToSign, here or in the container")}
		}
	}
	return errs
}
