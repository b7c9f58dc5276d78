package mapping

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Recipe is how a mapping's image is made for one kernel, with both levels merged and all variables replaced.
type Recipe struct {
	// Either may be nil.
	Build *v1beta1.Build
	Sign  *v1beta1.Sign
	// Trigger is the Module's imageRebuildTriggerGeneration.
	Trigger int64
	// HeadersFrom is the mapping's nodeSelector, if the build takes a node's headers: one release may be two kernels.
	HeadersFrom map[string]v1beta1.LabelValue
	// ID changes with anything in the spec that calls for another image.
	ID string
}

// Hash identifies values that JSON can hold.
func Hash(values ...any) string {
	data, _ := json.Marshal(values)
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

// BuildInputs leaves out where and how the build runs, which does not change its result.
func (r *Recipe) BuildInputs() string {
	if r.Build == nil {
		return ""
	}
	return Hash(r.Build.BuildArgs, r.Build.Secrets, r.Trigger, r.HeadersFrom)
}

// SignInputs is as BuildInputs.
func (r *Recipe) SignInputs() string {
	if r.Sign == nil {
		return ""
	}
	return Hash(r.Sign.KeySecret, r.Sign.CertSecret, r.Sign.FilesToSign, r.Sign.UnsignedImage, r.Trigger)
}

// recipe returns nil for an image that is neither built nor signed.
func (r *Resolver) recipe(m *v1beta1.KernelMapping, release string) (_ *Recipe, err error) {
	recipe := &Recipe{Build: mergeBuild(r.container.Build, m.Build), Sign: mergeSign(r.container.Sign, m.Sign), Trigger: ptr.Deref(r.trigger, 0)}
	if recipe.Build == nil && recipe.Sign == nil {
		return nil, nil
	}
	if recipe.Build != nil && recipe.Build.UseNodeHeaders {
		recipe.HeadersFrom = m.NodeSelector
	}
	if sign := recipe.Sign; sign != nil {
		for i := 0; i < len(sign.FilesToSign) && err == nil; i++ {
			sign.FilesToSign[i], err = Expand(sign.FilesToSign[i], r.module, release)
		}
		if err == nil && sign.UnsignedImage != "" {
			sign.UnsignedImage, err = ExpandImage(sign.UnsignedImage, r.module, release)
		}
	}
	recipe.ID = Hash(recipe.BuildInputs(), recipe.SignInputs(), ptr.Deref(recipe.Build, v1beta1.Build{}).DockerfileConfigMap)
	return recipe, err
}

func mergeBuild(top, own *v1beta1.Build) *v1beta1.Build {
	if top == nil || own == nil {
		return cmp.Or(top, own)
	}
	merged := top.DeepCopy()
	merged.DockerfileConfigMap, merged.BaseImageRegistryTLS = cmp.Or(own.DockerfileConfigMap, top.DockerfileConfigMap), cmp.Or(own.BaseImageRegistryTLS, top.BaseImageRegistryTLS)
	merged.UseNodeHeaders = top.UseNodeHeaders || own.UseNodeHeaders
	if own.Selector != nil {
		merged.Selector = own.Selector
	}
	for _, arg := range own.BuildArgs {
		merged.BuildArgs = append(slices.DeleteFunc(merged.BuildArgs, func(a v1beta1.BuildArg) bool { return a.Name == arg.Name }), arg)
	}
	merged.Secrets = append(merged.Secrets, own.Secrets...)
	return merged
}

func mergeSign(top, own *v1beta1.Sign) *v1beta1.Sign {
	if top == nil || own == nil {
		return cmp.Or(top, own).DeepCopy()
	}
	return &v1beta1.Sign{
		KeySecret: cmp.Or(own.KeySecret, top.KeySecret), CertSecret: cmp.Or(own.CertSecret, top.CertSecret),
		UnsignedImage: cmp.Or(own.UnsignedImage, top.UnsignedImage), UnsignedImageRegistryTLS: cmp.Or(own.UnsignedImageRegistryTLS, top.UnsignedImageRegistryTLS),
		FilesToSign: slices.Concat(top.FilesToSign, own.FilesToSign),
	}
}
