package modfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// maxSize bounds what a compressed module may expand to.
const maxSize = 1<<31 - 2

var compressions = []string{".xz", ".zst", ".gz"}

// NameOf returns the name of the module in a file, if the file is one.
func NameOf(path string) (string, bool) {
	base := filepath.Base(path)
	if IsCompressed(base) {
		base = strings.TrimSuffix(base, filepath.Ext(base))
	}
	name, ok := strings.CutSuffix(base, ".ko")
	return modprobe.Canonical(name), ok
}

// IsCompressed goes by a file's name.
func IsCompressed(path string) bool {
	return slices.Contains(compressions, filepath.Ext(path))
}

// Uncompress copies the module in a file to out.
func Uncompress(out io.Writer, path string) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	var content io.Reader = in
	switch filepath.Ext(path) {
	case ".xz":
		content, err = xz.NewReader(bufio.NewReader(in))
	case ".gz":
		content, err = gzip.NewReader(in)
	case ".zst":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err == nil {
			defer decoder.Close()
			content = decoder
		}
	}
	if err != nil {
		return err
	}
	size, err := io.Copy(out, io.LimitReader(content, maxSize+1))
	if size > maxSize {
		return errors.New("it expands to more than 2 GiB")
	}
	return err
}

// Read returns the module in a file, uncompressed.
func Read(path string) ([]byte, error) {
	var data bytes.Buffer
	err := Uncompress(&data, path)
	return data.Bytes(), err
}

// Compress returns a module as a file of that name holds it.
func Compress(path string, module []byte) (_ []byte, err error) {
	var data bytes.Buffer
	var out io.WriteCloser
	switch filepath.Ext(path) {
	case ".xz":
		// The kernel's own decoder knows no other checksum.
		out, err = xz.WriterConfig{CheckSum: xz.CRC32, DictCap: 1 << 20}.NewWriter(&data)
	case ".gz":
		out = gzip.NewWriter(&data)
	case ".zst":
		out, err = zstd.NewWriter(&data)
	default:
		return module, nil
	}
	if err != nil {
		return nil, err
	}
	_, err = out.Write(module)
	if err = errors.Join(err, out.Close()); err != nil {
		return nil, fmt.Errorf("compressing %s: %w", path, err)
	}
	return data.Bytes(), nil
}

// ReadInfoFile reads what a module's file says about it. A compressed one passes through the disk, and not through memory.
func ReadInfoFile(path string) (*Info, error) {
	open := func() (*os.File, error) { return os.Open(path) }
	if IsCompressed(path) {
		open = func() (*os.File, error) { return os.CreateTemp("", "module-") }
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if IsCompressed(path) {
		defer os.Remove(file.Name())
		if err := Uncompress(file, path); err != nil {
			return nil, err
		}
	}
	return ReadInfo(file)
}
