// Package images assembles container images without a daemon.
package images

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// File is a file of an image, or a symbolic link if Link is set.
type File struct {
	Name, Link string
	Data       []byte
}

// Tar returns files as a tar stream, in their order.
func Tar(files ...File) ([]byte, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, file := range files {
		header := &tar.Header{Name: file.Name, Mode: 0o755, Size: int64(len(file.Data))}
		if file.Link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.Link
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

// New returns an image of one layer, for linux/amd64.
func New(entrypoint []string, files ...File) (v1.Image, error) {
	data, err := Tar(files...)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: entrypoint}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// Program returns an image that runs one static program.
func Program(binary string) (v1.Image, error) {
	data, err := os.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	name := "usr/bin/" + filepath.Base(binary)
	return New([]string{"/" + name}, File{Name: name, Data: data})
}

// Worker returns what images/worker/Dockerfile describes, from the programs in bin and an unpacked Debian.
func Worker(bin, debian string) (v1.Image, error) {
	return withTool(bin, debian, "bin/kmod", nil, "worker", "kmod-pull")
}

// Builder is as Worker, for images/builder/Dockerfile.
func Builder(bin, debian string) (v1.Image, error) {
	return withTool(bin, debian, "usr/bin/buildah", []File{{Name: "etc/passwd", Data: []byte("root:x:0:0:root:/work:\n")}, {Name: "var/tmp/.keep"}}, "builder")
}

func withTool(bin, debian, tool string, files []File, programs ...string) (v1.Image, error) {
	if err := addWithLibraries(&files, debian, tool); err != nil {
		return nil, err
	}
	roots := File{Name: "etc/ssl/certs/ca-certificates.crt"}
	certificates, _ := filepath.Glob(filepath.Join(debian, "usr/share/ca-certificates/mozilla/*.crt"))
	for _, certificate := range certificates {
		data, err := os.ReadFile(certificate)
		if err != nil {
			return nil, err
		}
		roots.Data = append(append(roots.Data, data...), '\n')
	}
	files = append(files, roots)
	for _, program := range programs {
		data, err := os.ReadFile(filepath.Join(bin, program))
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: "usr/bin/" + program, Data: data})
	}
	return New([]string{"/usr/bin/" + programs[0]}, files...)
}

// addWithLibraries adds a file of the tree under root, and what the dynamic linker needs for it.
func addWithLibraries(files *[]File, root, name string) error {
	if slices.ContainsFunc(*files, func(f File) bool { return f.Name == name }) {
		return nil
	}
	onHost, err := securejoin.SecureJoin(root, name)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(onHost)
	if err != nil {
		return err
	}
	*files = append(*files, File{Name: name, Data: data})
	program, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	libraries, err := program.ImportedLibraries()
	if err != nil {
		return err
	}
	for _, library := range libraries {
		dirs := []string{"lib64", "lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu"}
		i := slices.IndexFunc(dirs, func(dir string) bool {
			_, err := os.Lstat(filepath.Join(root, dir, library))
			return err == nil
		})
		if i < 0 {
			return fmt.Errorf("%s needs %s, which is not under %s", name, library, root)
		}
		if err := addWithLibraries(files, root, path.Join(dirs[i], library)); err != nil {
			return err
		}
	}
	return nil
}
