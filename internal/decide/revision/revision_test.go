package revision_test

import (
	"bytes"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/revision"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = Describe("A revision", func() {
	var module *v1beta1.Module
	var stored *appsv1.ControllerRevision
	newRevision := func() *appsv1.ControllerRevision {
		made, err := revision.New(&module.ObjectMeta, &module.Spec)
		Expect(err).NotTo(HaveOccurred())
		return made
	}
	BeforeEach(func() {
		module = fixture.Module("drv", "acme", "a:1", fixture.Selector{"gpu": ""})
		module.UID, module.Generation = "uid", 3
		stored = newRevision()
	})

	It("has the Module's generation as its number, and gives its spec back", func() {
		Expect(stored.Revision).To(BeEquivalentTo(3))
		Expect(metav1.IsControlledBy(stored, module)).To(BeTrue())
		Expect(revision.Spec(&module.ObjectMeta, stored)).To(Equal(&module.Spec))
	})

	It("can be read after its JSON has been formatted in another way", func() {
		var indented bytes.Buffer
		Expect(json.Indent(&indented, stored.Data.Raw, "", "  ")).To(Succeed())
		stored.Data.Raw = indented.Bytes()
		Expect(revision.Spec(&module.ObjectMeta, stored)).To(Equal(&module.Spec))
	})

	DescribeTable("keeps its name only for the same spec of the same Module",
		func(change func(), keepsName bool) {
			change()
			if keepsName {
				Expect(newRevision().Name).To(Equal(stored.Name))
			} else {
				Expect(newRevision().Name).NotTo(Equal(stored.Name))
			}
		},
		Entry("a later generation", func() { module.Generation++ }, true),
		Entry("another selector", func() { module.Spec.Selector = fixture.Selector{} }, false),
		Entry("a new Module of the same name", func() { module.UID = "other" }, false),
	)

	DescribeTable("is refused if",
		func(change func(), message string) {
			change()
			Expect(revision.Spec(&module.ObjectMeta, stored)).Error().To(MatchError(ContainSubstring(message)))
		},
		Entry("its image was replaced", func() {
			stored.Data.Raw = bytes.Replace(stored.Data.Raw, []byte("a:1"), []byte("b:1"), 1)
		}, "does not hold what its name says"),
		Entry("it belongs to another Module", func() { module.UID = "other" }, "does not hold what its name says"),
		Entry("it is not JSON", func() { stored.Data.Raw = []byte("{") }, "unexpected end"),
	)
})
