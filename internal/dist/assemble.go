package dist

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"sigs.k8s.io/yaml"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
)

// The parts of a dist directory.
const (
	// layoutDir is an OCI layout, whose images are named in nameAnnotation.
	layoutDir      = "images"
	chartDir       = "chart"
	nameAnnotation = "org.opencontainers.image.ref.name"

	bundleImage  = "bundle"
	releaseImage = "release"
)

// chart is what is read of a Chart.yaml.
type chart struct {
	APIVersion string `json:"apiVersion"`
	Name       string `json:"name"`
	Version    string `json:"version"`
}

func readChart(dir string) (*chart, error) {
	data, err := os.ReadFile(filepath.Join(dir, "Chart.yaml"))
	if err != nil {
		return nil, err
	}
	c := &chart{}
	return c, yaml.Unmarshal(data, c)
}

// Assemble writes the images and the chart of a checkout into out.
func (s Sources) Assemble(checkout, out string) error {
	module, err := readChart(checkout)
	if err != nil {
		return err
	}
	store, err := layout.Write(filepath.Join(out, layoutDir), empty.Index)
	if err != nil {
		return err
	}
	put := func(name string, image v1.Image) error {
		return store.AppendImage(image, layout.WithAnnotations(map[string]string{nameAnnotation: name}))
	}

	digests := map[string]string{}
	for _, name := range ImageNames {
		image, err := s.Image(name)
		if err != nil {
			return err
		}
		digest, err := image.Digest()
		if err = errors.Join(err, put(name, image)); err != nil {
			return err
		}
		digests[name] = digest.String()
	}
	digestsJSON, _ := json.Marshal(digests)

	bundle := contents.Files{"images_digests.json": {Data: digestsJSON}}
	release := contents.Files{"version.json": {Data: fmt.Appendf(nil, `{"version":"v%s"}`, module.Version)}}
	if err := errors.Join(
		addTree(bundle, "", filepath.Join(s.Bin, "modules", settings.ModuleName)), addTree(bundle, "docs", filepath.Join(checkout, "docs")),
		addFile(bundle, "LICENSE", filepath.Join(checkout, "LICENSE")), addFile(release, "module.yaml", filepath.Join(checkout, "module.yaml")),
	); err != nil {
		return err
	}
	for _, part := range []struct {
		name  string
		files contents.Files
	}{{bundleImage, bundle}, {releaseImage, release}} {
		image, err := part.files.Image("amd64", v1.Config{})
		if err == nil {
			err = put(part.name, image)
		}
		if err != nil {
			return err
		}
	}
	return copyChart(filepath.Join(checkout, "deploy"), filepath.Join(out, chartDir), module.Version, digestsJSON)
}

func copyChart(source, out, version string, digests []byte) error {
	if c, err := readChart(source); err != nil || c.Version != version {
		return cmp.Or(err, errors.New("the versions in Chart.yaml and deploy/Chart.yaml differ"))
	}
	if err := os.CopyFS(out, os.DirFS(source)); err != nil {
		return err
	}
	file := filepath.Join(out, "values.yaml")
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(file, withValue(data, "digests", string(digests)), 0o644)
}

// withValue sets a key that has a line of its own, and keeps the comments.
func withValue(values []byte, key, value string) []byte {
	return regexp.MustCompile(`(?m)^`+key+`: .*$`).ReplaceAllLiteral(values, []byte(key+": "+value))
}
