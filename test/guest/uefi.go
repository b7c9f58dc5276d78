package guest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
)

// uefiFlags returns QEMU's flags for booting through UEFI firmware that has a certificate in its signature database.
// Debian's kernels accept modules that are signed with the certificates in that database.
func (g *Guest) uefiFlags(certificate []byte) ([]string, error) {
	firmware := filepath.Join(g.cache, "debian", "root", "usr", "share", "OVMF")
	store, err := os.ReadFile(filepath.Join(firmware, "OVMF_VARS.fd"))
	if err != nil {
		return nil, err
	}
	const (
		firstVariable = 0x64
		databaseGUID  = "\xcb\xb2\x19\xd7\x3a\x3d\x96\x45\xa3\xbc\xda\xd0\x0e\x67\x65\x6f"
		x509GUID      = "\xa1\x59\xc0\xa5\xe4\x94\xa7\x4a\x87\xb5\xab\x15\x5c\x2b\xf0\x72"
		name          = "d\x00b\x00\x00\x00"
		// A variable's header has a start marker, the state "added", and the attributes "non-volatile",
		// "readable at run time" and "authenticated".
		header = "\xaa\x55\x3f\x00\x27\x00\x00\x00"
	)
	size := func(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	ownerGUID := make([]byte, 16)
	entry := slices.Concat(ownerGUID, certificate)
	list := slices.Concat([]byte(x509GUID), size(28+len(entry)), size(0), size(len(entry)), entry)
	unusedFields := make([]byte, 28)
	variable := slices.Concat(
		[]byte(header), unusedFields, size(len(name)), size(len(list)), []byte(databaseGUID+name), list)
	copy(store[firstVariable:], variable)
	flags := []string{
		"-drive", "if=pflash,format=raw,readonly=on,file=" + filepath.Join(firmware, "OVMF_CODE.fd"),
		"-drive", "if=pflash,format=raw,file=uefi-variables",
	}
	return flags, os.WriteFile(filepath.Join(g.dir, "uefi-variables"), store, 0o600)
}
