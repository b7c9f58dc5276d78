package boot_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/worker/boot"
)

func TestBoot(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "boot")
}

var _ = Describe("A node's files for its next boot", func() {
	const (
		unit     = "node/etc/systemd/system/d8-kernel-modules.service"
		link     = "node/etc/systemd/system/multi-user.target.wants/d8-kernel-modules.service"
		sentinel = "node/run/reboot-required"
	)
	var dir string
	at := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) {
		Expect(os.MkdirAll(filepath.Dir(at(name)), 0o755)).To(Succeed())
		Expect(os.WriteFile(at(name), []byte(text), 0o644)).To(Succeed())
	}
	// files stands for a worker that has just started.
	files := func() *boot.Files {
		return &boot.Files{
			Image: at("image"), Dir: at("state/boot"), UnitDir: at("node/etc/systemd/system"), NodeRoot: at("node"),
			Environment: []string{"A=1", "B="},
		}
	}
	copies := func() []string {
		found, err := filepath.Glob(at("state/boot/*"))
		Expect(err).NotTo(HaveOccurred())
		return found
	}
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		for _, name := range []string{"usr/bin/worker", "usr/bin/kmod-pull", "bin/kmod", "var/run/secrets/token"} {
			write("image/"+name, "first")
		}
		Expect(os.Symlink("/bin/kmod", at("image/usr/bin/modprobe"))).To(Succeed())
		write("node/run/systemd/system/.keep", "")
	})

	It("are an enabled unit, and a copy of the programs without the pod's token", func() {
		Expect(files().InstallUnit()).To(Succeed())
		Expect(copies()).To(HaveLen(1))
		root := copies()[0]
		Expect(os.ReadFile(at(unit))).To(And(
			ContainSubstring("\nExecStart="+root+"/usr/bin/worker "+boot.Launch+"\n"),
			ContainSubstring("\nEnvironment=A=1 B=\n"),
		))
		Expect(os.Readlink(at(link))).To(Equal("/etc/systemd/system/d8-kernel-modules.service"))
		Expect(os.Readlink(root + "/usr/bin/modprobe")).To(Equal("/bin/kmod"))
		Expect(root + "/usr/bin/kmod-pull").NotTo(BeAnExistingFile())
		Expect(root + "/var").NotTo(BeAnExistingFile())
	})

	It("follow an upgrade of the worker, also after one that was cut off", func() {
		Expect(files().InstallUnit()).To(Succeed())
		write("state/boot/image-0.new/bin/kmod", "half")
		write("image/bin/kmod", "second")
		Expect(files().InstallUnit()).To(Succeed())
		Expect(copies()).To(HaveLen(1))
		Expect(os.ReadFile(copies()[0] + "/bin/kmod")).To(BeEquivalentTo("second"))
		Expect(os.ReadFile(at(unit))).To(ContainSubstring(copies()[0]))
	})

	It("are all removed", func() {
		Expect(files().InstallUnit()).To(Succeed())
		Expect(files().RemoveUnit()).To(Succeed())
		Expect(files().RemoveUnit()).To(Succeed())
		Expect(os.ReadDir(filepath.Dir(at(link)))).To(BeEmpty())
		Expect(at(unit)).NotTo(BeAnExistingFile())
		Expect(at("state/boot")).NotTo(BeAnExistingFile())
	})

	It("are not written without systemd", func() {
		Expect(os.RemoveAll(at("node/run/systemd"))).To(Succeed())
		Expect(files().InstallUnit()).To(MatchError("the node does not run systemd"))
		Expect(at("node/etc")).NotTo(BeAnExistingFile())
		Expect(copies()).To(BeEmpty())
	})

	It("leave an administrator's mask alone", func() {
		Expect(os.MkdirAll(filepath.Dir(at(unit)), 0o755)).To(Succeed())
		Expect(os.Symlink(os.DevNull, at(unit))).To(Succeed())
		Expect(files().InstallUnit()).To(MatchError(ContainSubstring("masked")))
		Expect(files().RemoveUnit()).To(Succeed())
		Expect(os.Readlink(at(unit))).To(Equal(os.DevNull))
	})

	It("include kured's sentinel for as long as a reboot is requested", func() {
		Expect(files().RequestReboot(true)).To(Succeed())
		Expect(at(sentinel)).To(BeARegularFile())
		Expect(files().RequestReboot(false)).To(Succeed())
		Expect(at(sentinel)).NotTo(BeAnExistingFile())
	})

	DescribeTable("keep the sentinel if someone else",
		func(before, after string) {
			write(before, "")
			Expect(files().RequestReboot(true)).To(Succeed())
			write(after, "")
			Expect(files().RequestReboot(false)).To(Succeed())
			Expect(at(sentinel)).To(BeARegularFile())
		},
		Entry("has asked first", sentinel, "unrelated"),
		Entry("has written it since", "unrelated", sentinel),
		Entry("has since listed a package that needs the reboot", "unrelated", sentinel+".pkgs"),
	)
})
