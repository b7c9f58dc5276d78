package archive

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
)

// The annotations in which an OCI archive may record an image's full name.
const (
	containerdNameAnnotation = "io.containerd.image.name"
	ociNameAnnotation        = "org.opencontainers.image.ref.name"
)

var errUnknownFormat = errors.New("it is neither a docker-save nor an OCI archive")

// Found is an image that Find has found.
type Found struct {
	// Digest is the digest of the image's manifest or index. The format of "docker save" keeps no such manifest,
	// so for that format it is the image's ID.
	Digest string
	// Layers returns the image's layers, the lowest first.
	Layers func() ([]unpack.Layer, error)
}

// Find looks for an image in a tar file, by name or by digest. If the file does not have it, Find returns nil.
func Find(file string, ref name.Reference, platform v1.Platform) (*Found, error) {
	archive, err := openTar(file)
	if err != nil {
		return nil, err
	}
	isOCI, isDocker := archive.has(ociIndexFile), archive.has(dockerManifestFile)
	if !isOCI && !isDocker {
		return nil, errUnknownFormat
	}
	if isOCI {
		found, err := archive.findOCI(ref, platform)
		if found != nil || err != nil || !isDocker {
			return found, err
		}
	}
	return archive.findDocker(ref)
}

func (t *tarFile) findOCI(ref name.Reference, platform v1.Platform) (*Found, error) {
	entries, err := t.ociEntries()
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		names := []string{entry.Annotations[containerdNameAnnotation], entry.Annotations[ociNameAnnotation]}
		if entry.Digest.String() == ref.Identifier() || containsName(names, ref) {
			layers := func() ([]unpack.Layer, error) { return t.ociLayers(entry, platform) }
			return &Found{Digest: entry.Digest.String(), Layers: layers}, nil
		}
	}
	return nil, nil
}

func (t *tarFile) ociLayers(entry v1.Descriptor, platform v1.Platform) ([]unpack.Layer, error) {
	image, err := t.resolve(entry, firstFor(platform))
	if err != nil {
		return nil, err
	}
	var layers []unpack.Layer
	for _, layer := range image.manifest.Layers {
		layers = append(layers, t.blob(layer.Digest))
	}
	return layers, nil
}

// firstFor chooses the first entry that can run on a platform, as a container runtime does.
func firstFor(platform v1.Platform) chooser {
	return func(entries []v1.Descriptor) (v1.Descriptor, error) {
		for _, entry := range entries {
			if entry.Platform == nil || entry.Platform.Satisfies(platform) {
				return entry, nil
			}
		}
		return v1.Descriptor{}, fmt.Errorf("the archive has no image for %s", platform)
	}
}

func (t *tarFile) findDocker(ref name.Reference) (*Found, error) {
	var manifest tarball.Manifest
	if err := decodeManifest(t.opener(dockerManifestFile, ""), &manifest); err != nil {
		return nil, err
	}
	for _, image := range manifest {
		if containsName(image.RepoTags, ref) {
			return t.dockerImage(image)
		}
	}
	return nil, nil
}

func (t *tarFile) dockerImage(image tarball.Descriptor) (*Found, error) {
	openConfig := t.opener(image.Config, "")
	config, err := openConfig()
	if err != nil {
		return nil, err
	}
	defer config.Close()
	id, _, err := v1.SHA256(config)
	if err != nil {
		return nil, err
	}
	var layers []unpack.Layer
	for _, file := range image.Layers {
		layers = append(layers, t.opener(file, ""))
	}
	return &Found{Digest: id.String(), Layers: func() ([]unpack.Layer, error) { return layers, nil }}, nil
}

// containsName reports whether one of the names means the same image as ref. It expands Docker's short names.
func containsName(names []string, ref name.Reference) bool {
	return slices.ContainsFunc(names, func(candidate string) bool {
		other, err := registry.ParseReference(candidate)
		return err == nil && other.Name() == ref.Name()
	})
}
