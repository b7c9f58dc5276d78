package dist

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
)

// Publication says where a dist directory goes.
type Publication struct {
	Dir string
	// Repository is what a ModuleSource names.
	Repository string
	// Channel is the Deckhouse release channel that is to point at this version.
	Channel string
	TLS     v1beta1.TLSOptions
	Log     io.Writer
}

// Publish pushes the images, and writes the chart that names them. It returns the chart's path.
// The tags that announce the version come last, so that nothing finds half of it.
func (p *Publication) Publish(ctx context.Context) (string, error) {
	c, err := readChart(filepath.Join(p.Dir, chartDir))
	if err != nil {
		return "", fmt.Errorf("run make dist first: %w", err)
	}
	images, err := p.images()
	if err != nil {
		return "", err
	}
	repository := strings.TrimSuffix(p.Repository, "/")
	module, version := repository+"/"+settings.ModuleName, "v"+c.Version

	type push struct {
		name  string
		image v1.Image
	}
	var pushes []push
	for _, name := range ImageNames {
		// They are pulled by digest. The tag keeps a registry from collecting them.
		pushes = append(pushes, push{module + ":" + name + "-" + version, images[name]})
	}
	client := &registry.Client{Keychain: authn.DefaultKeychain}
	for _, one := range append(pushes,
		push{module + ":" + version, images[bundleImage]},
		push{module + "/release:" + version, images[releaseImage]},
		push{module + "/release:" + p.Channel, images[releaseImage]},
		push{repository + ":" + settings.ModuleName, empty.Image},
	) {
		if one.image == nil {
			return "", fmt.Errorf("%s has no image for %s", p.Dir, one.name)
		}
		if err := client.Put(ctx, oci.Location{Image: one.name, TLS: p.TLS}, one.image); err != nil {
			return "", err
		}
		_, _ = fmt.Fprintln(p.Log, "pushed", one.name)
	}
	return p.packageChart(c, repository)
}

func (p *Publication) images() (map[string]v1.Image, error) {
	index, err := layout.ImageIndexFromPath(filepath.Join(p.Dir, layoutDir))
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	images := map[string]v1.Image{}
	for _, d := range manifest.Manifests {
		if images[d.Annotations[nameAnnotation]], err = index.Image(d.Digest); err != nil {
			return nil, err
		}
	}
	return images, nil
}

func (p *Publication) packageChart(c *chart, repository string) (string, error) {
	files := contents.Files{}
	if err := addTree(files, c.Name, filepath.Join(p.Dir, chartDir)); err != nil {
		return "", err
	}
	values := path.Join(c.Name, "values.yaml")
	files[values] = contents.File{Data: withValue(files[values].Data, "registry", strconv.Quote(repository))}
	data, err := files.Tar()
	if err == nil {
		data, err = modfile.Compress(".gz", data)
	}
	if err != nil {
		return "", err
	}
	file := filepath.Join(p.Dir, c.Name+"-"+c.Version+".tgz")
	return file, os.WriteFile(file, data, 0o644)
}
