package mapping

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/a8m/envsubst/parse"
	"github.com/distribution/reference"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

var (
	notInTags    = regexp.MustCompile(`[^A-Za-z0-9._-]`)
	kernelPieces = regexp.MustCompile(`[.,-]`)
	// The parser would loop for ever on "${_}", so Expand refuses it first.
	bareUnderscore = regexp.MustCompile(`\$\{?_([^\pL\p{Nd}_]|$)`)
)

// Expand replaces the variables in text. An unknown variable without a default is an error.
func Expand(text string, module v1beta1.ModuleRef, kernel string) (string, error) {
	if bareUnderscore.MatchString(text) {
		return "", errors.New("$_ is not a variable")
	}
	var xyz [3]string
	copy(xyz[:], kernelPieces.Split(kernel, 4))
	variables := []string{
		"KERNEL_FULL_VERSION=" + kernel,
		"KERNEL_VERSION=" + kernel,
		"KERNEL_X=" + xyz[0],
		"KERNEL_Y=" + xyz[1],
		"KERNEL_Z=" + xyz[2],
		"KERNEL_XYZ=" + strings.Join(xyz[:], "."),
		"MOD_NAME=" + module.Name,
		"MOD_NAMESPACE=" + module.Namespace,
	}
	expanded, err := parse.New("", variables, parse.NoUnset).Parse(text)
	if err != nil {
		return "", fmt.Errorf("%w; the variables are %s", err, namesOf(variables))
	}
	return expanded, nil
}

func namesOf(variables []string) string {
	names := make([]string, len(variables))
	for i, variable := range variables {
		names[i], _, _ = strings.Cut(variable, "=")
	}
	return strings.Join(names, ", ")
}

// ExpandImage replaces the variables in an image name, with the kernel in a
// form that a tag can hold, and checks the result.
func ExpandImage(template string, module v1beta1.ModuleRef, release string) (string, error) {
	image, err := Expand(template, module, notInTags.ReplaceAllString(v1beta1.KernelVersion(release), "_"))
	if err != nil {
		return "", err
	}
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return "", fmt.Errorf("%q is not an image name: %w", image, err)
	}
	if reference.IsNameOnly(named) {
		return "", fmt.Errorf("%q needs a tag or a digest", image)
	}
	return image, nil
}
