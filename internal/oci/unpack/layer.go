package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow limits the memory that a layer can make the decoder use. Container tools use 8 MiB, or 32 at most.
const maxZstdWindow = 32 << 20

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// entryFunc handles one entry of a layer. The entries of a layer are numbered from zero.
type entryFunc func(entry int, header *tar.Header, data io.Reader) error

// eachEntry calls do for each entry of a layer, which may expand to at most limit bytes.
// It always reads the layer to its end, because only then does the layer's source verify the digest.
func eachEntry(open Layer, limit int64, do entryFunc) error {
	raw, err := open()
	if err != nil {
		return err
	}
	defer raw.Close()
	buffered := bufio.NewReaderSize(raw, 64<<10)
	stream, err := uncompressed(buffered)
	if err != nil {
		return err
	}
	defer stream.Close()
	limited := &io.LimitedReader{R: stream, N: limit}
	err = readTar(tar.NewReader(limited), do)
	if err == nil {
		_, err = io.Copy(io.Discard, limited)
	}
	if limited.N <= 0 {
		return fmt.Errorf("%w: it holds more than %d MiB", ErrLimit, limit>>20)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, buffered)
	}
	return err
}

// uncompressed recognizes a layer's compression by its first bytes, and returns the tar stream inside.
func uncompressed(layer *bufio.Reader) (io.ReadCloser, error) {
	magic, _ := layer.Peek(len(zstdMagic))
	switch {
	case bytes.HasPrefix(magic, gzipMagic):
		return gzip.NewReader(layer)
	case bytes.Equal(magic, zstdMagic):
		decoder, err := zstd.NewReader(layer,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(layer), nil
}

func readTar(archive *tar.Reader, do entryFunc) error {
	for entry := 0; ; entry++ {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = do(entry, header, archive)
		}
		if err != nil {
			return err
		}
	}
}
