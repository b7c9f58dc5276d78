package archive

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
)

// maxIndexDepth limits how many indexes may be nested in each other.
const maxIndexDepth = 4

// chooser picks one entry of an index.
type chooser func(entries []v1.Descriptor) (v1.Descriptor, error)

// ociManifest has the fields of both an index and an image's manifest, because a descriptor may lead to either.
type ociManifest struct {
	v1.Manifest
	Manifests []v1.Descriptor `json:"manifests"`
}

// ociEntries returns the entries of an OCI archive's top index.
func (t *tarFile) ociEntries() ([]v1.Descriptor, error) {
	var index v1.IndexManifest
	err := decodeManifest(t.opener(ociIndexFile, ""), &index)
	return index.Manifests, err
}

func (t *tarFile) blob(digest v1.Hash) unpack.Layer {
	return t.opener(path.Join("blobs", digest.Algorithm, digest.Hex), digest.String())
}

// resolve follows a descriptor through any indexes until it reaches an image.
func (t *tarFile) resolve(descriptor v1.Descriptor, choose chooser) (*ociImage, error) {
	for range maxIndexDepth + 1 {
		var manifest ociManifest
		err := decodeManifest(t.blob(descriptor.Digest), &manifest)
		if err != nil {
			return nil, err
		}
		if len(manifest.Manifests) == 0 && !descriptor.MediaType.IsIndex() {
			return &ociImage{archive: t, descriptor: descriptor, manifest: manifest.Manifest}, nil
		}
		descriptor, err = choose(manifest.Manifests)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the archive's indexes are nested too deeply")
}

// ociImage is an image in an OCI archive. It implements partial.CompressedImageCore.
type ociImage struct {
	archive    *tarFile
	descriptor v1.Descriptor
	manifest   v1.Manifest
}

func (i *ociImage) MediaType() (types.MediaType, error) {
	return i.descriptor.MediaType, nil
}

func (i *ociImage) RawManifest() ([]byte, error) {
	return readManifest(i.archive.blob(i.descriptor.Digest))
}

func (i *ociImage) RawConfigFile() ([]byte, error) {
	return readManifest(i.archive.blob(i.manifest.Config.Digest))
}

func (i *ociImage) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	for _, descriptor := range slices.Concat(i.manifest.Layers, []v1.Descriptor{i.manifest.Config}) {
		if descriptor.Digest == digest {
			return &ociLayer{descriptor: descriptor, open: i.archive.blob(digest)}, nil
		}
	}
	return nil, fmt.Errorf("the image has no layer %s", digest)
}

// ociLayer implements partial.CompressedLayer.
type ociLayer struct {
	descriptor v1.Descriptor
	open       unpack.Layer
}

func (l *ociLayer) Compressed() (io.ReadCloser, error)  { return l.open() }
func (l *ociLayer) Digest() (v1.Hash, error)            { return l.descriptor.Digest, nil }
func (l *ociLayer) Size() (int64, error)                { return l.descriptor.Size, nil }
func (l *ociLayer) MediaType() (types.MediaType, error) { return l.descriptor.MediaType, nil }
