package pull

import (
	"archive/tar"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"

	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
)

const maxArchiveEntries = 100_000

// tarIndex knows where each file of a tar archive lies, so that it can be read in place.
type tarIndex struct {
	path  string
	files map[string]extent
	// links holds the layers that docker save stored only once.
	links map[string]string
}

type extent struct{ offset, size int64 }

func indexTar(name string) (*tarIndex, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	index := &tarIndex{path: name, files: map[string]extent{}, links: map[string]string{}}
	archive := tar.NewReader(file)
	for range maxArchiveEntries {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return index, nil
		} else if err != nil {
			return nil, fmt.Errorf("it is not a whole, uncompressed tar file: %w", err)
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeReg:
			index.files[name] = extent{offset, header.Size}
		case tar.TypeSymlink:
			index.links[name] = path.Join(path.Dir(name), header.Linkname)
		case tar.TypeLink:
			index.links[name] = path.Clean(header.Linkname)
		}
	}
	return nil, fmt.Errorf("it has more than %d files", maxArchiveEntries)
}

func (t *tarIndex) has(name string) bool {
	_, ok := t.files[name]
	return ok
}

// layer opens a file of the archive. If digest is set, the last read checks it.
func (t *tarIndex) layer(name, digest string) unpack.Layer {
	return func() (io.ReadCloser, error) {
		at, ok := t.files[path.Clean(name)]
		if !ok {
			at, ok = t.files[t.links[path.Clean(name)]]
		}
		if !ok {
			return nil, fmt.Errorf("its archive lacks %s", name)
		}
		file, err := os.Open(t.path)
		if err != nil {
			return nil, err
		}
		return &verified{Closer: file, section: io.NewSectionReader(file, at.offset, at.size), hash: sha256.New(), digest: digest}, nil
	}
}

type verified struct {
	io.Closer
	section io.Reader
	hash    hash.Hash
	digest  string
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.section.Read(p)
	v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && v.digest != "" && v.digest != fmt.Sprintf("sha256:%x", v.hash.Sum(nil)) {
		return n, fmt.Errorf("the archive's copy of %s is damaged", v.digest)
	}
	return n, err
}
