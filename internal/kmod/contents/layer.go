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

// Files maps paths to the files of one layer.
type Files map[string]File

// Tar returns the files as a tar stream. The same files always give the same bytes.
// Each directory comes before its content, and no name starts with "/" or "./".
func (files Files) Tar() ([]byte, error) {
	var buffer bytes.Buffer
	writer := layerWriter{archive: tar.NewWriter(&buffer), dirs: map[string]bool{".": true}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := writer.writeFile(name, files[name]); err != nil {
			return nil, err
		}
	}
	err := writer.archive.Close()
	return buffer.Bytes(), err
}

type layerWriter struct {
	archive *tar.Writer
	// dirs holds the directories that already have an entry.
	dirs map[string]bool
}

func (w *layerWriter) writeFile(name string, file File) error {
	name = strings.TrimPrefix(path.Join("/", name), "/")
	header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(file.Data))}
	if file.Executable {
		header.Mode = 0o755
	}
	if file.Link != "" {
		header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
	}
	if err := w.writeDir(path.Dir(name)); err != nil {
		return err
	}
	if err := w.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := w.archive.Write(file.Data)
	return err
}

// writeDir writes the entries that a directory and its parents still lack.
func (w *layerWriter) writeDir(dir string) error {
	if w.dirs[dir] {
		return nil
	}
	w.dirs[dir] = true
	if err := w.writeDir(path.Dir(dir)); err != nil {
		return err
	}
	return w.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755})
}

// On returns the image base with the files as one more layer.
func (files Files) On(base v1.Image) (v1.Image, error) {
	data, err := files.Tar()
	if err != nil {
		return nil, err
	}
	// Container runtimes refuse a manifest that mixes Docker's media types with OCI's.
	layerType := types.DockerLayer
	if manifestType, _ := base.MediaType(); manifestType == types.OCIManifestSchema1 {
		layerType = types.OCILayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithCompressedCaching, tarball.WithMediaType(layerType))
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// Image returns a Linux image whose only layer holds the files.
func (files Files) Image(architecture string, config v1.Config) (v1.Image, error) {
	file := &v1.ConfigFile{OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"}, Config: config}
	base, err := mutate.ConfigFile(empty.Image, file)
	if err != nil {
		return nil, err
	}
	return files.On(base)
}
