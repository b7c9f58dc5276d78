package dist

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
)

// The parts of a dist directory.
const (
	// layoutDir is an OCI image layout. Each image in it has its name in nameAnnotation.
	layoutDir      = "images"
	chartDir       = "chart"
	nameAnnotation = "org.opencontainers.image.ref.name"

	// bundleImage holds the module's files, which Deckhouse downloads and runs.
	bundleImage = "bundle"
	// releaseImage tells Deckhouse which version a release channel has.
	releaseImage = "release"
)

// Assemble writes the images and the chart of a checkout into the directory out.
func (s Sources) Assemble(checkout, out string) error {
	module, err := readChart(checkout)
	if err != nil {
		return err
	}
	store, err := layout.Write(filepath.Join(out, layoutDir), empty.Index)
	if err != nil {
		return err
	}
	digests, err := s.writeImages(store)
	if err != nil {
		return err
	}
	if err := s.writeBundle(store, checkout, digests); err != nil {
		return err
	}
	if err := writeRelease(store, checkout, module.Version); err != nil {
		return err
	}
	return copyChart(filepath.Join(checkout, "deploy"), filepath.Join(out, chartDir), module.Version, digests)
}

// writeImages stores the project's own images, and returns a JSON object that maps their names to their digests.
func (s Sources) writeImages(store layout.Path) ([]byte, error) {
	digests := map[string]string{}
	for _, name := range ImageNames {
		image, err := s.Image(name)
		if err != nil {
			return nil, err
		}
		digest, err := image.Digest()
		if err != nil {
			return nil, err
		}
		if err := writeImage(store, name, image); err != nil {
			return nil, err
		}
		digests[name] = digest.String()
	}
	return json.Marshal(digests)
}

func (s Sources) writeBundle(store layout.Path, checkout string, digests []byte) error {
	files := contents.Files{"images_digests.json": {Data: digests}}
	err := errors.Join(
		addTree(files, "", filepath.Join(s.Bin, "modules", settings.ModuleName)),
		addTree(files, "docs", filepath.Join(checkout, "docs")),
		addFile(files, "LICENSE", filepath.Join(checkout, "LICENSE")),
	)
	if err != nil {
		return err
	}
	return writeFiles(store, bundleImage, files)
}

func writeRelease(store layout.Path, checkout, version string) error {
	files := contents.Files{"version.json": {Data: fmt.Appendf(nil, `{"version":"v%s"}`, version)}}
	if err := addFile(files, "module.yaml", filepath.Join(checkout, "module.yaml")); err != nil {
		return err
	}
	return writeFiles(store, releaseImage, files)
}

// writeFiles stores an image that is only unpacked, and never run.
func writeFiles(store layout.Path, name string, files contents.Files) error {
	image, err := files.Image(architecture, v1.Config{})
	if err != nil {
		return err
	}
	return writeImage(store, name, image)
}

func writeImage(store layout.Path, name string, image v1.Image) error {
	return store.AppendImage(image, layout.WithAnnotations(map[string]string{nameAnnotation: name}))
}
