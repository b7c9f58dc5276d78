package hostfs_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker/hostfs"
)

type loads = []v1beta1.ModprobeSpec

var _ = Describe("The policies' files", func() {
	var disk *hostfs.Disk
	var etc string
	BeforeEach(func() {
		etc = GinkgoT().TempDir()
		disk = &hostfs.Disk{ModprobeDir: filepath.Join(etc, "modprobe.d"), ModulesLoadDir: filepath.Join(etc, "load.d")}
	})
	files := func() ([]string, error) { return filepath.Glob(filepath.Join(etc, "*", "*")) }

	It("are written again if someone changes them, and are removed with the last name", func() {
		Expect(disk.Deny([]string{"a"})).To(Succeed())
		file := filepath.Join(disk.ModprobeDir, "00-kernel-modules-policy.conf")
		Expect(os.WriteFile(file, nil, 0o600)).To(Succeed())
		Expect(disk.Deny([]string{"a"})).To(Succeed())
		Expect(os.ReadFile(file)).To(HaveSuffix("\nblacklist a\ninstall a /bin/false\nsoftdep a pre:\n"))
		Expect(disk.LoadAtEachBoot(loads{{ModuleName: "b", Parameters: []string{"c=1"}}})).To(Succeed())
		Expect(files()).To(HaveLen(3))

		Expect(disk.Deny(nil)).To(Succeed())
		Expect(disk.LoadAtEachBoot(nil)).To(Succeed())
		Expect(files()).To(BeEmpty())
	})

	It("never get a line from a name or a parameter", func() {
		const line = "a\ninstall b /bin/sh"
		Expect(disk.Deny([]string{line})).NotTo(Succeed())
		Expect(disk.LoadAtEachBoot(loads{{ModuleName: line}})).NotTo(Succeed())
		Expect(disk.LoadAtEachBoot(loads{{ModuleName: "a", Parameters: []string{line}}})).NotTo(Succeed())
		Expect(files()).To(BeEmpty())
	})
})
