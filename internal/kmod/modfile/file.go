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

const (
	// maxSize limits the size to which a compressed module may expand.
	maxSize = 1<<31 - 2
	// maxZstdWindow limits the memory that a zstd file can make the decoder use.
	maxZstdWindow = 128 << 20
)

var compressionSuffixes = []string{".xz", ".zst", ".gz"}

// NameOf returns the name of the module in a file. The second result is false if the file is not named like a module.
func NameOf(path string) (string, bool) {
	base := filepath.Base(path)
	if IsCompressed(base) {
		base = strings.TrimSuffix(base, filepath.Ext(base))
	}
	name, ok := strings.CutSuffix(base, ".ko")
	return modprobe.Canonical(name), ok
}

// IsCompressed reports whether a file's name ends in the suffix of a supported compression.
func IsCompressed(path string) bool {
	return slices.Contains(compressionSuffixes, filepath.Ext(path))
}

// Uncompress writes the module in a file to out, without its compression.
func Uncompress(out io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	content, err := newDecoder(file, filepath.Ext(path))
	if err != nil {
		return err
	}
	defer content.Close()
	size, err := io.Copy(out, io.LimitReader(content, maxSize+1))
	if size > maxSize {
		return errors.New("it expands to more than 2 GiB")
	}
	return err
}

func newDecoder(in io.Reader, suffix string) (io.ReadCloser, error) {
	switch suffix {
	case ".xz":
		decoder, err := xz.NewReader(bufio.NewReader(in))
		return io.NopCloser(decoder), err
	case ".gz":
		return gzip.NewReader(in)
	case ".zst":
		decoder, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(in), nil
}

// UncompressOrLink makes the module in source available as target, without compression.
// The worker gives modprobe only such files, because each build of modprobe supports different compressions.
// A signature stays valid, since it covers the uncompressed bytes.
func UncompressOrLink(source, target string) error {
	if !IsCompressed(source) {
		return os.Symlink(source, target)
	}
	out, err := os.Create(target)
	if err != nil {
		return err
	}
	err = Uncompress(out, source)
	return errors.Join(err, out.Close())
}

// Read returns the module in a file, without its compression.
func Read(path string) ([]byte, error) {
	var data bytes.Buffer
	err := Uncompress(&data, path)
	return data.Bytes(), err
}

// Compress compresses a module in the format that the suffix of path names. For any other suffix, it changes nothing.
func Compress(path string, module []byte) (_ []byte, err error) {
	var data bytes.Buffer
	var out io.WriteCloser
	switch filepath.Ext(path) {
	case ".xz":
		// The kernel's own xz decoder supports only the CRC32 checksum.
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
	if err := errors.Join(err, out.Close()); err != nil {
		return nil, fmt.Errorf("compressing %s: %w", path, err)
	}
	return data.Bytes(), nil
}

// ReadInfoFile is ReadInfo for a file that may be compressed.
// A module can be large, so a compressed one is expanded into a temporary file and not into memory.
func ReadInfoFile(path string) (*Info, error) {
	if IsCompressed(path) {
		return readCompressedInfo(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadInfo(file)
}

func readCompressedInfo(path string) (*Info, error) {
	file, err := os.CreateTemp("", "module-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if err := Uncompress(file, path); err != nil {
		return nil, err
	}
	return ReadInfo(file)
}
