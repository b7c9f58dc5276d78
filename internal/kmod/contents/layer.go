package contents

import (
	"archive/tar"
	"bytes"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// File is a file of a layer, or a symbolic link if Link is set.
type File struct {
	Data       []byte
	Link       string
	Executable bool
}

// Files are those of one layer, by their paths.
type Files map[string]File

// Tar returns the same bytes for the same files. Each directory comes before its content, and no name starts with "/" or "./".
func (files Files) Tar() ([]byte, error) {
	var buffer bytes.Buffer
	archive, written := tar.NewWriter(&buffer), map[string]bool{".": true}
	var writeDir func(dir string) error
	writeDir = func(dir string) error {
		if written[dir] {
			return nil
		}
		written[dir] = true
		if err := writeDir(path.Dir(dir)); err != nil {
			return err
		}
		return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755})
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		header := &tar.Header{Name: strings.TrimPrefix(path.Join("/", name), "/"), Mode: 0o644, Size: int64(len(file.Data))}
		if file.Executable {
			header.Mode = 0o755
		}
		if file.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
		}
		if err := writeDir(path.Dir(header.Name)); err != nil {
			return nil, err
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buffer.Bytes(), err
}

// On returns base with the files as one more layer.
func (files Files) On(base v1.Image) (v1.Image, error) {
	data, err := files.Tar()
	if err != nil {
		return nil, err
	}
	// Runtimes refuse a manifest that mixes Docker's media types with OCI's.
	layerType := types.DockerLayer
	if manifestType, _ := base.MediaType(); manifestType == types.OCIManifestSchema1 {
		layerType = types.OCILayer
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
		tarball.WithCompressedCaching, tarball.WithMediaType(layerType))
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// Image returns an image of the files alone.
func (files Files) Image(architecture string, config v1.Config) (v1.Image, error) {
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"}, Config: config})
	if err != nil {
		return nil, err
	}
	return files.On(base)
}
