package v1beta1_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = Describe("The CRDs", func() {
	It("have every field of KMM's with its type, and require nothing more", func() {
		files, _ := filepath.Glob("../../crds/*.yaml")
		schemas := map[string]*apiextensionsv1.JSONSchemaProps{}
		for _, resource := range files {
			data, err := os.ReadFile(resource)
			Expect(err).NotTo(HaveOccurred())
			crd := fixture.FromYAML[apiextensionsv1.CustomResourceDefinition](string(data))
			schemas[crd.Spec.Names.Kind] = crd.Spec.Versions[len(crd.Spec.Versions)-1].Schema.OpenAPIV3Schema
		}
		table, err := os.ReadFile("testdata/kmm-fields.tsv")
		Expect(err).NotTo(HaveOccurred())
		rows := slices.Collect(strings.Lines(string(table)))[1:]
		Expect(len(rows)).To(BeNumerically(">", 180))
		for _, row := range rows {
			columns := strings.Split(strings.TrimSuffix(row, "\n"), "\t")
			schema, required := *schemas[columns[0]], false
			for _, step := range strings.Split(columns[1], ".")[1:] {
				name, isList := strings.CutSuffix(step, "[]")
				Expect(schema.Properties).To(HaveKey(name), row)
				required, schema = slices.Contains(schema.Required, name), schema.Properties[name]
				if isList {
					schema = *schema.Items.Schema
				}
			}
			kind := schema.Type
			if kind == "array" {
				kind += " of " + schema.Items.Schema.Type
			}
			Expect(kind).To(Equal(columns[2]), row)
			Expect(required && columns[3] != "yes").To(BeFalse(), "required only here: "+row)
		}
	})
})

var _ = It("Each CRD fits into the annotation that kubectl apply writes", func() {
	files, _ := filepath.Glob("../../crds/*.yaml")
	Expect(files).To(HaveLen(5))
	for _, name := range files {
		data, err := os.ReadFile(name)
		Expect(err).NotTo(HaveOccurred())
		crd := fixture.FromYAML[apiextensionsv1.CustomResourceDefinition](string(data))
		Expect(len(fixture.JSON(crd))).To(BeNumerically("<", apivalidation.TotalAnnotationSizeLimitB), name)
	}
})

var _ = Describe("A config's fingerprint", func() {
	const base = `{kernelVersion: "6.1", containerImage: "a:1", `
	fingerprint := func(rest string) string {
		return fixture.FromYAML[v1beta1.ModuleConfig](base + rest + "}").Fingerprint()
	}

	DescribeTable("changes only with what is loaded",
		func(rest string, same bool) {
			unchanged := fingerprint(rest) == fingerprint(`modprobe: {moduleName: m}`)
			Expect(unchanged).To(Equal(same))
			plain := fixture.FromYAML[v1beta1.ModuleConfig](base + `modprobe: {moduleName: m}}`)
			Expect(plain.LoadsSame(fixture.FromYAML[v1beta1.ModuleConfig](base + rest + "}"))).To(Equal(same))
		},
		Entry("how it is pulled", `modprobe: {moduleName: m}, imagePullPolicy: Always, insecurePull: true`, true),
		Entry("defaults spelled out",
			`modprobe: {moduleName: m, dirName: /opt/, args: {}, parameters: [], options: {}}`, true),
		Entry("how it is unloaded", `modprobe: {moduleName: m, args: {unload: [-v]}}, unloadPolicy: Never`, true),
		Entry("a parameter", `modprobe: {moduleName: m, parameters: [a=1]}`, false),
		Entry("a flag", `modprobe: {moduleName: m, args: {load: [-f]}}`, false),
		Entry("raw arguments", `modprobe: {moduleName: m, rawArgs: {load: [m]}}`, false),
		Entry("firmware", `modprobe: {moduleName: m, firmwarePath: /f}`, false),
		Entry("an order", `modprobe: {moduleName: m, modulesLoadingOrder: [m, d]}`, false),
		Entry("a digest", `modprobe: {moduleName: m}, imageDigest: d`, false),
		Entry("an option", `modprobe: {moduleName: m, options: {d: [a=1]}}`, false),
		Entry("an in-tree module", `modprobe: {moduleName: m}, inTreeModuleToRemove: x`, false),
	)

	It("is the one that journals on nodes hold", func() {
		Expect(fingerprint(`modprobe: {moduleName: m, parameters: [a=1]}`)).To(Equal("26b99b83b80fae46"))
	})
})
