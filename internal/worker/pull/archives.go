package pull

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

const maxIndexDepth = 4

// archives is a directory of docker-save and OCI tar files.
type archives string

// find takes the first file, by name, that has the image. A damaged file hides no other.
func (a archives) find(_ context.Context, ref name.Reference) (*found, error) {
	entries, err := os.ReadDir(string(a))
	if err != nil {
		return nil, err
	}
	var skipped []string
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		archive, err := indexTar(filepath.Join(string(a), entry.Name()))
		var image *found
		if err == nil {
			image, err = findIn(archive, ref)
		}
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("%s: %v", entry.Name(), err))
		} else if image != nil {
			return image, nil
		}
	}
	if len(skipped) > 0 {
		return nil, fmt.Errorf("no readable archive has it (%s)", statusmsg.JoinFirst(skipped, 2, "; "))
	}
	return nil, errors.New("no archive has it")
}

// findIn returns nil if the archive does not have the image. Newer docker-save files are in both formats.
func findIn(archive *tarIndex, ref name.Reference) (*found, error) {
	if !archive.has("index.json") && !archive.has("manifest.json") {
		return nil, errors.New("it is neither a docker-save nor an OCI archive")
	}
	if archive.has("index.json") {
		if image, err := findOCI(archive, ref); image != nil || err != nil {
			return image, err
		}
	}
	if archive.has("manifest.json") {
		return findDocker(archive, ref)
	}
	return nil, nil
}

func findOCI(archive *tarIndex, ref name.Reference) (*found, error) {
	var index v1.IndexManifest
	if err := decode(archive.layer("index.json", ""), &index); err != nil {
		return nil, err
	}
	for _, d := range index.Manifests {
		if d.Digest.String() == ref.Identifier() || names(ref, d.Annotations["io.containerd.image.name"], d.Annotations["org.opencontainers.image.ref.name"]) {
			layers := func() ([]unpack.Layer, error) { return ociLayers(archive, d, 0) }
			return &found{digest: d.Digest.String(), copies: []func() ([]unpack.Layer, error){layers}}, nil
		}
	}
	return nil, nil
}

func ociLayers(archive *tarIndex, d v1.Descriptor, depth int) ([]unpack.Layer, error) {
	blob := func(d v1.Descriptor) unpack.Layer {
		return archive.layer(path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex), d.Digest.String())
	}
	var manifest struct {
		Manifests []v1.Descriptor `json:"manifests"`
		Layers    []v1.Descriptor `json:"layers"`
	}
	if err := decode(blob(d), &manifest); err != nil {
		return nil, err
	}
	if len(manifest.Manifests) > 0 {
		i := slices.IndexFunc(manifest.Manifests, func(d v1.Descriptor) bool { return d.Platform == nil || d.Platform.Satisfies(thisPlatform) })
		if i < 0 || depth >= maxIndexDepth {
			return nil, fmt.Errorf("its archive has no image for %s", thisPlatform)
		}
		return ociLayers(archive, manifest.Manifests[i], depth+1)
	}
	var layers []unpack.Layer
	for _, layer := range manifest.Layers {
		layers = append(layers, blob(layer))
	}
	return layers, nil
}

// findDocker reports the image's ID as its digest: the format keeps no registry manifest.
func findDocker(archive *tarIndex, ref name.Reference) (*found, error) {
	var manifest tarball.Manifest
	if err := decode(archive.layer("manifest.json", ""), &manifest); err != nil {
		return nil, err
	}
	for _, image := range manifest {
		if !names(ref, image.RepoTags...) {
			continue
		}
		config, err := archive.layer(image.Config, "")()
		if err != nil {
			return nil, err
		}
		id, _, err := v1.SHA256(config)
		var layers []unpack.Layer
		for _, file := range image.Layers {
			layers = append(layers, archive.layer(file, ""))
		}
		get := func() ([]unpack.Layer, error) { return layers, nil }
		return &found{digest: id.String(), copies: []func() ([]unpack.Layer, error){get}}, errors.Join(err, config.Close())
	}
	return nil, nil
}

// names reports whether one of the candidates is the full name of ref.
func names(ref name.Reference, candidates ...string) bool {
	return slices.ContainsFunc(candidates, func(candidate string) bool {
		other, err := registry.ParseReference(candidate)
		return err == nil && other.Name() == ref.Name()
	})
}

func decode(open unpack.Layer, into any) error {
	const maxManifest = 4 << 20
	file, err := open()
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxManifest))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
