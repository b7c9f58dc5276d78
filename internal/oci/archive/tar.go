// Package archive reads container images from files: tar files in the format of "docker save" or of the Open
// Container Initiative (OCI), and OCI layout directories.
//
// A tar file is read where it is, and never extracted.
package archive

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"

	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
)

const (
	maxEntries      = 100_000
	maxManifestSize = 4 << 20

	// These two files show which format an archive has. Newer versions of "docker save" write both.
	ociIndexFile       = "index.json"
	dockerManifestFile = "manifest.json"
)

// tarFile records where each file of a tar archive starts and ends.
type tarFile struct {
	path  string
	files map[string]extent
	// links maps each link to its target. "docker save" uses links to store a repeated layer only once.
	links map[string]string
}

type extent struct{ offset, size int64 }

func openTar(name string) (*tarFile, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	archive := &tarFile{path: name, files: map[string]extent{}, links: map[string]string{}}
	reader := tar.NewReader(file)
	for range maxEntries {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return archive, nil
		}
		if err != nil {
			return nil, fmt.Errorf("it is not a whole, uncompressed tar file: %w", err)
		}
		offset, err := file.Seek(0, io.SeekCurrent)
		if err != nil {
			return nil, err
		}
		archive.add(header, offset)
	}
	return nil, fmt.Errorf("it has more than %d files", maxEntries)
}

func (t *tarFile) add(header *tar.Header, offset int64) {
	name := entryName(header.Name)
	switch header.Typeflag {
	case tar.TypeReg:
		t.files[name] = extent{offset, header.Size}
	case tar.TypeSymlink:
		t.links[name] = path.Join(path.Dir(name), header.Linkname)
	case tar.TypeLink:
		t.links[name] = entryName(header.Linkname)
	}
}

// entryName gives "a", "./a" and "/a" the same spelling.
func entryName(name string) string {
	return path.Join("/", name)
}

func (t *tarFile) has(name string) bool {
	_, ok := t.files[entryName(name)]
	return ok
}

// opener returns a function that opens one file of the archive.
// If digest is not empty, reading the file to its end also verifies the digest.
func (t *tarFile) opener(name, digest string) unpack.Layer {
	return func() (io.ReadCloser, error) {
		extent, ok := t.files[entryName(name)]
		if !ok {
			extent, ok = t.files[t.links[entryName(name)]]
		}
		if !ok {
			return nil, fmt.Errorf("the archive lacks the file %s", name)
		}
		file, err := os.Open(t.path)
		if err != nil {
			return nil, err
		}
		content := io.NewSectionReader(file, extent.offset, extent.size)
		return &verifyingReader{Closer: file, content: content, hash: sha256.New(), digest: digest}, nil
	}
}

type verifyingReader struct {
	io.Closer
	content io.Reader
	hash    hash.Hash
	digest  string
}

func (v *verifyingReader) Read(p []byte) (int, error) {
	n, err := v.content.Read(p)
	v.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && v.digest != "" && v.digest != fmt.Sprintf("sha256:%x", v.hash.Sum(nil)) {
		return n, fmt.Errorf("the archive's copy of %s is damaged", v.digest)
	}
	return n, err
}

// readManifest reads a manifest, an index or an image's config into memory.
func readManifest(open unpack.Layer) ([]byte, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxManifestSize))
}

func decodeManifest(open unpack.Layer, into any) error {
	data, err := readManifest(open)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
