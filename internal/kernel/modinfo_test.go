package kernel_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/kernel"
)

// elfOf returns an ELF file of sections, given as name and content in turn.
func elfOf(sections ...string) []byte {
	const headerSize = 64
	names, body, table := "\x00", "", []elf.Section64{{}}
	add := func(name, content string, kind elf.SectionType) {
		table = append(table, elf.Section64{Name: uint32(len(names)), Type: uint32(kind), Off: uint64(headerSize + len(body)), Size: uint64(len(content))})
		names, body = names+name+"\x00", body+content
	}
	for i := 0; i < len(sections); i += 2 {
		add(sections[i], sections[i+1], elf.SHT_PROGBITS)
	}
	add("", names+"\x00", elf.SHT_STRTAB)
	data, _ := binary.Append(nil, binary.LittleEndian, elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_REL), Machine: uint16(elf.EM_X86_64), Version: 1,
		Shoff: uint64(headerSize + len(body)), Shentsize: 64, Shnum: uint16(len(table)), Shstrndx: uint16(len(table) - 1),
	})
	data, _ = binary.Append(append(data, body...), binary.LittleEndian, table)
	return data
}

var sample = elfOf(
	".modinfo", "name=acme\x00depends=a-b,c\x00softdep=pre: d post: e\x00srcversion=ABC\x00vermagic=6.1 SMP \x00",
	".note.gnu.build-id", "\x04\x00\x00\x00\x02\x00\x00\x00\x03\x00\x00\x00GNU\x00\xbe\xef",
	"__versions", "\x07\x00\x00\x00\x00\x00\x00\x00module_layout"+string(make([]byte, 43)),
)

var _ = Describe("Reading a module", func() {
	It("finds what it is, what it needs and what it fits", func() {
		Expect(kernel.ReadInfo(bytes.NewReader(sample))).To(Equal(&kernel.Info{
			Name: "acme", Identity: kernel.Identity{BuildID: "beef", SrcVersion: "ABC"}, Machine: elf.EM_X86_64, Vermagic: "6.1 SMP",
			Needs: []string{"a_b", "c", "d", "e"}, Versioned: true, Checksums: map[string]uint32{"module_layout": 7},
		}))
	})

	It("refuses other files", func() {
		for _, data := range [][]byte{nil, []byte("<html>"), elfOf(".text", "x")} {
			Expect(kernel.ReadInfo(bytes.NewReader(data))).Error().To(MatchError(ContainSubstring("not a kernel module")))
		}
	})
})

func info(vermagic string, layout uint32) *kernel.Info {
	i := &kernel.Info{Vermagic: vermagic, Versioned: layout != 0}
	if i.Versioned {
		i.Checksums = map[string]uint32{"module_layout": layout}
	}
	return i
}

var _ = DescribeTable("A module fits a kernel as the kernel would judge it",
	func(own, module *kernel.Info, fits bool) {
		target := kernel.Target{Release: "5.14.0-2", Sample: own}
		Expect(target.CheckVersion(module) == nil).To(Equal(fits))
	},
	Entry("the same release", info("5.14.0-2 SMP", 0), info("5.14.0-2 SMP", 0), true),
	Entry("another release, without checksums", info("5.14.0-2 SMP", 0), info("5.14.0-1 SMP", 0), false),
	Entry("another release with the same kABI", info("5.14.0-2 SMP modversions", 1), info("5.14.0-1 SMP modversions", 1), true),
	Entry("another kABI", info("5.14.0-2 SMP modversions", 1), info("5.14.0-2 SMP modversions", 2), false),
	Entry("other features", info("5.14.0-2 SMP modversions", 1), info("5.14.0-2 SMP preempt_rt modversions", 1), false),
	Entry("checksums, on a node with no modules to compare", nil, info("5.14.0-1 SMP modversions", 1), true),
	Entry("another release, on such a node", nil, info("5.14.0-1 SMP", 0), false),
)

var _ = DescribeTable("Two binaries are the same",
	func(a, b kernel.Identity, same bool) { Expect(a.Matches(b)).To(Equal(same)) },
	Entry("not by srcversion if the build IDs differ", kernel.Identity{BuildID: "1", SrcVersion: "s"}, kernel.Identity{BuildID: "2", SrcVersion: "s"}, false),
	Entry("by srcversion if one has no build ID", kernel.Identity{BuildID: "1", SrcVersion: "s"}, kernel.Identity{SrcVersion: "s"}, true),
	Entry("not if only one has a srcversion", kernel.Identity{SrcVersion: "s"}, kernel.Identity{}, false),
)

func FuzzReadInfo(f *testing.F) {
	f.Add(sample)
	f.Add(elfOf(".modinfo", "", ".note.gnu.build-id", "\x04\x00\x00\x00\xff\xff\xff\xff\x03\x00\x00\x00GNU\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		g := NewWithT(t)
		read, err := kernel.ReadInfo(bytes.NewReader(data))
		g.Expect(read == nil).To(Equal(err != nil))
		if err == nil {
			// These become file names.
			g.Expect(read.Needs).NotTo(ContainElement(ContainSubstring("/")))
		}
	})
}
