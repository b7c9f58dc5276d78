package manifest_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/kube/manifest"
)

const (
	nodeA  = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`
	nodeB  = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "b"}}`
	module = "apiVersion: kmm.sigs.x-k8s.io/v1beta1\nkind: Module\nmetadata: {name: m}\n"
)

func read(text string) ([]manifest.Object, error) {
	return manifest.Read("-", strings.NewReader(text))
}

func mustRead(text string) []manifest.Object {
	GinkgoHelper()
	objects, err := read(text)
	Expect(err).NotTo(HaveOccurred())
	return objects
}

var _ = Describe("A file", func() {
	DescribeTable("gives the same Nodes as",
		func(text string) {
			Expect(manifest.Nodes(mustRead(text))).To(HaveExactElements(HaveField("Name", "a"), HaveField("Name", "b")))
		},
		Entry("YAML documents", "---\n"+nodeA+"\n--- # next\n"+nodeB+"\n...\n"),
		Entry("files from Windows that were joined", "\ufeff"+nodeA+"\r\n---\r\n\ufeff"+nodeB),
		Entry("JSON values in a row", nodeA+"\n\t"+nodeB),
		Entry("JSON with a comment after it", nodeA+" # a comment\n---\n"+nodeB),
		Entry("an array", "["+nodeA+", "+nodeB+"]"),
		Entry("a List", `{"kind": "List", "items": [`+nodeA+", "+nodeB+"]}"),
		Entry("a NodeList", "apiVersion: v1\nkind: NodeList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]"),
	)

	DescribeTable("gives its good objects, and an error that says where it has",
		func(text, message string) {
			objects, err := read(text)
			Expect(objects).To(ConsistOf(HaveField("Kind", "Node")))
			Expect(err).To(MatchError(ContainSubstring(message)))
		},
		Entry("broken YAML", nodeA+"\n---\na: b\nc: [", "line 4"),
		Entry("text that is no object", nodeA+"\n---\nhello", "stdin:3: not a Kubernetes object"),
		Entry("JSON that is cut off", nodeA+`{"kind"`, "after 1 JSON objects"),
	)

	It("may not have a Node twice", func() {
		Expect(manifest.Nodes(mustRead(nodeA + nodeA))).Error().To(MatchError(ContainSubstring("comes twice")))
	})
})

var _ = Describe("A Module in a file", func() {
	It("gets the default namespace, and other kinds are skipped", func() {
		Expect(manifest.Modules(mustRead(nodeA+"\n---\n"+module), "drv")).To(ConsistOf(
			And(HaveField("Module.Namespace", "drv"), HaveField("Source", "stdin:3"), HaveField("Faults", BeEmpty()))))
	})

	DescribeTable("has a fault that names",
		func(text, message string) {
			fault := MatchError(ContainSubstring(message))
			Expect(manifest.Modules(mustRead(text), "drv")).To(ConsistOf(HaveField("Faults", ConsistOf(fault))))
		},
		Entry("a typo in the kind", strings.Replace(module, "Module", "Modul", 1), `kind: "Modul"`),
		Entry("a wrong version", strings.Replace(module, "v1beta1", "v1", 1), "apiVersion"),
		Entry("an unknown field", module+"spec: {selecter: {}}", "spec.selecter"),
		Entry("a key that comes twice", module+"spec: {}\nspec: {}", `"spec" already set`),
		Entry("a number that needs quotes", module+"spec: {moduleLoader: {container: {version: 1}}}", "in quotes"),
	)
})
