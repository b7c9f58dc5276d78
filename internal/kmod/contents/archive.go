package contents

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// FromArchive calls use with the one image of a docker-save or an OCI archive.
func FromArchive(file, architecture string, use func(v1.Image) error) error {
	image, dockerErr := tarball.ImageFromPath(file, nil)
	if dockerErr == nil {
		return use(image)
	}
	dir, err := os.MkdirTemp("", "kmod-archive-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := untar(file, dir); err != nil {
		return fmt.Errorf("%s is not a whole, uncompressed tar file: %w", file, err)
	}
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return fmt.Errorf("%s is neither an OCI archive nor docker-save's of one image: %w", file, dockerErr)
	}
	if image, err = imageOf(index, architecture); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return use(image)
}

func imageOf(index v1.ImageIndex, architecture string) (v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	fitting := slices.DeleteFunc(manifest.Manifests, func(d v1.Descriptor) bool { return d.Platform != nil && d.Platform.Architecture != architecture })
	switch {
	case len(fitting) != 1:
		return nil, fmt.Errorf("it has %d images for %s, and must have one", len(fitting), architecture)
	case !fitting[0].MediaType.IsIndex():
		return index.Image(fitting[0].Digest)
	}
	if index, err = index.ImageIndex(fitting[0].Digest); err != nil {
		return nil, err
	}
	return imageOf(index, architecture)
}

// untar writes only regular files, and none outside dir.
func untar(file, dir string) error {
	in, err := os.Open(file)
	if err != nil {
		return err
	}
	defer in.Close()
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		name := filepath.Join(dir, filepath.Join("/", header.Name))
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		out, err := os.Create(name)
		if err != nil {
			return err
		}
		if _, err = io.Copy(out, archive); errors.Join(err, out.Close()) != nil {
			return fmt.Errorf("cannot unpack %s", header.Name)
		}
	}
}
