package imagecheck_test

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod"
	"github.com/kernelmodules/kernel-modules/internal/kmod/imagecheck"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// The package worker/kernel tests that a node and a preflight reach the same result for an image.

// unpacked returns a directory with files, whose content is given, and links, which are written "->target".
func unpacked(files map[string]string) string {
	root := GinkgoT().TempDir()
	for name, content := range files {
		file := filepath.Join(root, name)
		Expect(os.MkdirAll(filepath.Dir(file), 0o700)).To(Succeed())
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			Expect(os.Symlink(target, file)).To(Succeed())
		} else {
			Expect(os.WriteFile(file, []byte(content), 0o600)).To(Succeed())
		}
	}
	return root
}

var _ = DescribeTable("A load needs these paths of an image",
	func(spec, release string, paths ...string) {
		Expect(imagecheck.Paths(fixture.FromYAML[v1beta1.ModprobeSpec](spec), release)).To(Equal(paths))
	},
	Entry("the real release first", `{}`, "6.1.100+", "/opt/lib/modules/6.1.100+", "/opt/lib/modules/6.1.100"),
	Entry("a plus that is not at the end", `{dirName: /}`, "5.14.0+rt", "/lib/modules/5.14.0+rt"),
	Entry("firmware", `{firmwarePath: fw}`, "6.1", "/opt/lib/modules/6.1", "/fw"),
)

var _ = DescribeTable("A walk of /m visits",
	func(files map[string]string, expected ...string) {
		visited := []string{}
		Expect(imagecheck.Walk(unpacked(files), "/m", func(relative, file string) error {
			visited = append(visited, relative+"="+string(must(os.ReadFile(file))))
			return nil
		})).To(Succeed())
		Expect(visited).To(ConsistOf(expected))
	},
	Entry("files at any depth", map[string]string{"m/a": "1", "m/d/b": "2", "other/c": "3"}, "a=1", "d/b=2"),
	Entry("an absolute link's target in the image", map[string]string{"m/a": "->/other/c", "other/c": "3"}, "a=3"),
	Entry("a link that climbs, without leaving the image", map[string]string{"m/a": "->../../../c", "c": "3"}, "a=3"),
	Entry("no dangling link and no loop",
		map[string]string{"m/a": "->none", "m/b": "->b", "m/c": "->.", "m/d": "4"}, "d=4"),
	Entry("no headers", map[string]string{"m/build/a": "1", "m/source/b": "2", "m/d/build": "3"}, "d/build=3"),
)

var _ = DescribeTable("A module may fit the kernel 6.1.0-2",
	func(vermagic string, versioned, fits bool) {
		Expect(imagecheck.MayFit(&modfile.Info{Vermagic: vermagic, Versioned: versioned}, "6.1.0-2")).To(Equal(fits))
	},
	Entry("if it is built for it", "6.1.0-2 SMP", false, true),
	Entry("if only a plus differs", "6.1.0-2+ SMP", false, true),
	Entry("if it has no vermagic", "", false, true),
	Entry("if it has checksums, and the same upstream version", "6.1.0-1 SMP", true, true),
	Entry("not without checksums", "6.1.0-1 SMP", false, false),
	Entry("not for another upstream version", "6.2.0-2 SMP", true, false),
)

var _ = DescribeTable("A prediction for the kernel 6.1.0-2 says what only that kernel can tell",
	func(module []byte, args string, note OmegaMatcher) {
		root := unpacked(map[string]string{"opt/lib/modules/6.1.0-2/a.ko": string(module)})
		spec := fixture.FromYAML[v1beta1.ModprobeSpec](`{moduleName: a, args: {load: [` + args + `]}}`)
		expected := &kmod.Expectation{Modprobe: *spec, Kernel: "6.1.0-2", Architecture: "amd64"}
		Expect(imagecheck.Predict(root, expected)).To(note)
	},
	Entry("nothing for the same release", fixture.KernelModule("a", "6.1.0-2"), "--force", BeEmpty()),
	Entry("the ABI", fixture.KernelModule("a", "6.1.0-1", "__versions", "x"), "", ContainSubstring("has kept its ABI")),
	Entry("a forced load", fixture.KernelModule("a", "5.4.0"), "--force", ContainSubstring("allows forced loads")),
	Entry("a missing vermagic", fixture.ELF(".modinfo", "name=a"), "", ContainSubstring("has no vermagic")),
)
