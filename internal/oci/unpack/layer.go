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

// maxZstdWindow bounds the memory that a layer can ask for. Container tools use 8 MiB, or 32 at most.
const maxZstdWindow = 32 << 20

// eachEntry streams a layer to its very end, which is where a registry client checks the digest.
func eachEntry(open Layer, limit int64, do func(entry int, header *tar.Header, data io.Reader) error) error {
	raw, err := open()
	if err != nil {
		return err
	}
	defer raw.Close()
	buffered := bufio.NewReaderSize(raw, 64<<10)
	stream := io.Reader(buffered)
	switch magic, _ := buffered.Peek(4); {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		if stream, err = gzip.NewReader(buffered); err != nil {
			return err
		}
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
		defer decoder.Close()
		stream = decoder
	}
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

func readTar(archive *tar.Reader, do func(int, *tar.Header, io.Reader) error) error {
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
