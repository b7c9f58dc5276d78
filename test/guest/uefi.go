package guest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
)

// uefiFlags boot a guest through firmware whose signature database has a certificate. Debian's kernels trust those for modules.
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
		// The mark, the state "added", and the attributes: lasting, readable at run time, authenticated.
		header = "\xaa\x55\x3f\x00\x27\x00\x00\x00"
	)
	size := func(n int) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	entry := slices.Concat(make([]byte, 16), certificate) // after its owner's GUID
	list := slices.Concat([]byte(x509GUID), size(28+len(entry)), size(0), size(len(entry)), entry)
	copy(store[firstVariable:], slices.Concat([]byte(header), make([]byte, 28), size(len(name)), size(len(list)), []byte(databaseGUID+name), list))
	return []string{
		"-drive", "if=pflash,format=raw,readonly=on,file=" + filepath.Join(firmware, "OVMF_CODE.fd"), "-drive", "if=pflash,format=raw,file=uefi-variables",
	}, os.WriteFile(filepath.Join(g.dir, "uefi-variables"), store, 0o600)
}
