package filters_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	fuzz "github.com/google/gofuzz"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

// kinds returns the Go types that objects are made from.
func kinds() *runtime.Scheme {
	scheme := runtime.NewScheme()
	Expect(errors.Join(
		clientgoscheme.AddToScheme(scheme),
		apiextensionsv1.AddToScheme(scheme),
		v1beta1.AddToScheme(scheme),
	)).To(Succeed())
	scheme.AddKnownTypes(v1alpha1.GroupVersion, &v1alpha1.KernelModulePolicy{})
	scheme.AddKnownTypes(v1beta2.GroupVersion, &v1beta2.PreflightValidation{})
	scheme.AddKnownTypes(hubapi.GroupVersion, &hubapi.ManagedClusterModule{})
	return scheme
}

// sample is an object, and says how it was made.
type sample struct {
	about string
	json  []byte
}

// samples returns objects that have every field of a binding's kind, in the forms that lead a filter down its branches.
// The strings are all different, or are all one of the filter's own literals.
// The numbers are all there, or all absent, or only those of one name are there.
func samples(b binding) []sample {
	texts := []string{""}
	for _, literal := range regexp.MustCompile(`"([\w./-]+)"`).FindAllStringSubmatch(b.JqFilter, -1) {
		texts = append(texts, literal[1])
	}
	var all []sample
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		object := fullObject(schema.FromAPIVersionAndKind(b.APIVersion, b.Kind), text)
		add := func(numbers string, keep func(name string) bool) {
			about := fmt.Sprintf("a %s with the strings %q and %s", b.Kind, text, numbers)
			all = append(all, sample{about: about, json: withNumbers(object, keep)})
		}
		names := map[string]bool{}
		add("all numbers", func(name string) bool {
			names[name] = true
			return true
		})
		add("no number", func(string) bool { return false })
		for _, only := range slices.Sorted(maps.Keys(names)) {
			add("no number but "+only, func(name string) bool { return name == only })
		}
	}
	return all
}

// fullObject sets every field. Each number is 1. Each string is text, or is random if text is empty.
func fullObject(kind schema.GroupVersionKind, text string) []byte {
	object, err := kinds().New(kind)
	Expect(err).NotTo(HaveOccurred(), "add the Go type of %s to kinds", kind)

	const anyJSON = `{"text": "a", "number": 1}`
	fuzz.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(s *intstr.IntOrString, _ fuzz.Continue) { *s = intstr.FromInt32(1) },
		func(q *resource.Quantity, _ fuzz.Continue) { *q = resource.MustParse("1") },
		func(t *metav1.Time, _ fuzz.Continue) { *t = metav1.Unix(2e9, 0) },
		func(f *metav1.FieldsV1, _ fuzz.Continue) { f.Raw = []byte("{}") },
		func(r *runtime.RawExtension, _ fuzz.Continue) { r.Raw = []byte(anyJSON) },
		// This type is recursive, so it cannot be filled completely.
		func(p *apiextensionsv1.JSONSchemaProps, _ fuzz.Continue) { p.MaxLength = new(int64(1)) },
	).Fuzz(object)

	var tree any
	Expect(json.Unmarshal(Must(json.Marshal(object)), &tree)).To(Succeed())
	return Must(json.Marshal(rewrite("", tree, func(_ string, leaf any) any {
		if _, isNumber := leaf.(float64); isNumber {
			return 1
		}
		if _, isString := leaf.(string); isString && text != "" {
			return text
		}
		return leaf
	})))
}

// withNumbers leaves out the numbers whose field's name keep refuses.
func withNumbers(object []byte, keep func(name string) bool) []byte {
	var tree any
	Expect(json.Unmarshal(object, &tree)).To(Succeed())
	return Must(json.Marshal(rewrite("", tree, func(name string, leaf any) any {
		if _, isNumber := leaf.(float64); isNumber && !keep(name) {
			return nil
		}
		return leaf
	})))
}

// rewrite replaces each leaf of decoded JSON, and removes a field whose leaf becomes nil.
func rewrite(name string, tree any, change func(name string, leaf any) any) any {
	switch node := tree.(type) {
	case map[string]any:
		for key := range node {
			node[key] = rewrite(key, node[key], change)
			if node[key] == nil {
				delete(node, key)
			}
		}
	case []any:
		for i := range node {
			node[i] = rewrite(name, node[i], change)
		}
	default:
		return change(name, tree)
	}
	return tree
}
