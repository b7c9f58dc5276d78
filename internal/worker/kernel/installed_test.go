package kernel

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("The installed kernels", func() {
	DescribeTable("are ordered by version",
		func(older, newer string) {
			Expect(NewerThan(older, []string{newer, older})).To(Equal([]string{newer}))
			Expect(NewerThan(newer, []string{newer, older})).To(BeEmpty())
		},
		Entry("on Debian", "6.1.0-9-cloud-amd64", "6.1.0-10-cloud-amd64"),
		Entry("from Debian's backports", "6.1.0-59-cloud-amd64", "6.12.43+deb12-cloud-amd64"),
		Entry("with Debian's rebuilds", "6.12.43+deb13-amd64", "6.12.43+deb13.1-amd64"),
		Entry("on Ubuntu", "6.8.0-99-generic", "6.8.0-100-generic"),
		Entry("on RHEL, where an update has more numbers", "5.14.0-427.el9.x86_64", "5.14.0-427.13.1.el9_4.x86_64"),
		Entry("on SUSE", "5.14.21-150500.55.65-default", "6.4.0-150600.21-default"),
		Entry("with a release candidate", "6.13.0-rc7", "6.13.0"),
	)

	It("have the newest last, and no debug kernel", func() {
		releases := []string{"5.14.0-503.el9", "5.14.0-503.el9+debug", "5.14.0-70.el9", "5.14.0-427.el9"}
		Expect(NewerThan("5.14.0-70.el9", releases)).To(Equal([]string{"5.14.0-427.el9", "5.14.0-503.el9"}))
	})

	It("leave out headers, remains, and a kernel whose installation has not ended", func() {
		root := GinkgoT().TempDir()
		for _, file := range []string{
			"6.1/modules.builtin", "6.1/modules.dep", "6.12/modules.builtin", "6.12/modules.dep",
			"6.13/build/Makefile", "6.14/modules.dep", "6.15/modules.builtin",
			"a copy/modules.builtin", "a copy/modules.dep",
		} {
			path := filepath.Join(root, "usr/lib/modules", file)
			Expect(os.MkdirAll(filepath.Dir(path), 0o755)).To(Succeed())
			Expect(os.WriteFile(path, nil, 0o644)).To(Succeed())
		}
		Expect(os.Symlink("/usr/lib", filepath.Join(root, "lib"))).To(Succeed())
		s := &System{node: findNodeFiles(root, "", "6.1")}
		Expect(s.Installed()).To(Equal([]string{"6.1", "6.12"}))
	})
})
