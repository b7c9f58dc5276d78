// Package modfile reads the files of kernel modules.
package modfile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// maxSection bounds what is read into memory. Real sections of these kinds are under 1 MiB.
const maxSection = 8 << 20

// Identity tells one binary of a module from another of the same name.
type Identity struct {
	BuildID    string `json:"buildId,omitempty"`
	SrcVersion string `json:"srcVersion,omitempty"`
}

// Matches compares by build ID where both have one, and else by srcversion.
func (i Identity) Matches(other Identity) bool {
	if i.BuildID != "" && other.BuildID != "" {
		return i.BuildID == other.BuildID
	}
	return i.SrcVersion == other.SrcVersion
}

// Info is what a module's file says about it.
type Info struct {
	Name     string
	Identity Identity
	Machine  elf.Machine
	Vermagic string
	// Needs lists the modules that it links against or asks to have loaded with it.
	Needs []string
	// Versioned is true if it records a checksum for each symbol that it uses.
	Versioned bool
	// Checksums holds those, by symbol, if they are in the usual layout.
	Checksums map[string]uint32
}

// ReadInfo reads an uncompressed module.
func ReadInfo(r io.ReaderAt) (info *Info, err error) {
	// debug/elf is not hardened against malformed files.
	defer func() {
		if cause := recover(); cause != nil {
			info, err = nil, fmt.Errorf("not a kernel module: %v", cause)
		}
	}()
	file, err := elf.NewFile(r)
	if err != nil {
		return nil, fmt.Errorf("not a kernel module: %w", err)
	}
	modinfo, err := section(file, ".modinfo")
	if err != nil {
		return nil, err
	}
	if modinfo == nil {
		return nil, errors.New("not a kernel module: it has no .modinfo section")
	}
	notes, err := section(file, ".note.gnu.build-id")
	if err != nil {
		return nil, err
	}
	versions, err := section(file, "__versions")
	if err != nil {
		return nil, err
	}
	info = &Info{
		Machine: file.Machine, Identity: Identity{BuildID: BuildID(notes, file.ByteOrder)},
		Versioned: versions != nil, Checksums: checksums(versions, file.ByteOrder),
	}
	for entry := range strings.SplitSeq(string(modinfo), "\x00") {
		info.set(entry)
	}
	return info, nil
}

// Release returns the kernel that the module was built for.
func (i *Info) Release() string {
	release, _, _ := strings.Cut(i.Vermagic, " ")
	return release
}

func (i *Info) set(entry string) {
	switch key, value, _ := strings.Cut(entry, "="); key {
	case "name":
		i.Name = value
	case "vermagic":
		i.Vermagic = strings.TrimSpace(value)
	case "srcversion":
		i.Identity.SrcVersion = value
	case "depends", "softdep":
		for _, name := range strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' }) {
			if modprobe.ValidName(name) { // and not "pre:" or "post:"
				i.Needs = append(i.Needs, modprobe.Canonical(name))
			}
		}
	}
}

// section returns nil if there is no such section.
func section(file *elf.File, name string) ([]byte, error) {
	s := file.Section(name)
	if s == nil {
		return nil, nil
	}
	if s.Size > maxSection {
		return nil, fmt.Errorf("its section %s has %d bytes, which no kernel module's does", name, s.Size)
	}
	data := make([]byte, s.Size)
	if _, err := io.ReadFull(s.Open(), data); err != nil {
		return nil, fmt.Errorf("reading its section %s: %w", name, err)
	}
	return data, nil
}

// BuildID reads an ELF note, from a file or from sysfs.
func BuildID(note []byte, order binary.ByteOrder) string {
	const header, gnuBuildID = 16, 3
	if len(note) < header || order.Uint32(note[8:]) != gnuBuildID || string(note[12:header]) != "GNU\x00" {
		return ""
	}
	size := uint64(order.Uint32(note[4:]))
	if size > uint64(len(note)-header) {
		return ""
	}
	return hex.EncodeToString(note[header : header+size])
}

// checksums reads 64-byte records of a long and a name. Some distributions use
// another layout; there it returns nil, and the checksums are left to the kernel.
func checksums(versions []byte, order binary.ByteOrder) map[string]uint32 {
	const record = 64
	if len(versions) == 0 || len(versions)%record != 0 {
		return nil
	}
	sums := make(map[string]uint32, len(versions)/record)
	for ; len(versions) > 0; versions = versions[record:] {
		sum := order.Uint64(versions)
		name, _, _ := bytes.Cut(versions[8:record], []byte{0})
		if sum>>32 != 0 || len(name) == 0 {
			return nil
		}
		sums[string(name)] = uint32(sum)
	}
	return sums
}
