// Package bundle fetches the published module from a registry, as Deckhouse does.
package bundle

import (
	"archive/tar"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/test/cluster"
)

// Pull unpacks the version that is in a repository's stable channel under dir,
// and returns it with the values that Deckhouse would give it.
func Pull(ctx context.Context, repository, dir string) (cluster.Release, error) {
	noCredentials := base64.StdEncoding.EncodeToString([]byte(`{"auths": {}}`))
	release := cluster.Release{
		Registry:       repository,
		ModulesDir:     filepath.Join(dir, "modules"),
		RegistryValues: "dockercfg: " + noCredentials + "\nscheme: HTTP\nca: ''",
	}
	source, err := name.NewRepository(repository, name.Insecure)
	if err != nil {
		return release, err
	}
	options := []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)}
	modules, err := remote.List(source, options...)
	if err != nil {
		return release, err
	}
	if !slices.Contains(modules, settings.ModuleName) {
		return release, fmt.Errorf("%s does not list the module; run make push first", repository)
	}

	module := source.Repo(source.RepositoryStr(), settings.ModuleName)
	channel, channelDir := source.Repo(module.RepositoryStr(), "release").Tag("stable"), filepath.Join(dir, "release")
	var stable struct{ Version string }
	if err := unpack(channel, channelDir, options); err != nil {
		return release, err
	}
	if err := readJSON(filepath.Join(channelDir, "version.json"), &stable); err != nil {
		return release, err
	}
	moduleDir := filepath.Join(release.ModulesDir, settings.ModuleName)
	if err := unpack(module.Tag(stable.Version), moduleDir, options); err != nil {
		return release, err
	}
	err = readJSON(filepath.Join(moduleDir, "images_digests.json"), &release.Digests)
	return release, err
}

func readJSON(file string, into any) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func unpack(ref name.Reference, dir string, options []remote.Option) error {
	image, err := remote.Image(ref, options...)
	if err != nil {
		return err
	}
	layers, err := image.Layers()
	if err != nil {
		return err
	}
	if len(layers) != 1 {
		return fmt.Errorf("%s has %d layers instead of one", ref, len(layers))
	}
	stream, err := layers[0].Uncompressed()
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return extract(tar.NewReader(stream), root)
}

func extract(archive *tar.Reader, root *os.Root) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := extractEntry(header, archive, root); err != nil {
			return err
		}
	}
}

// extractEntry is as strict as Deckhouse. It creates no missing parent directory, and refuses the prefix "./".
func extractEntry(header *tar.Header, content io.Reader, root *os.Root) error {
	if strings.HasPrefix(header.Name, "./") {
		return fmt.Errorf("the name %q has a prefix", header.Name)
	}
	if header.Typeflag == tar.TypeDir {
		return root.Mkdir(header.Name, 0o755)
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	return root.WriteFile(header.Name, data, header.FileInfo().Mode().Perm())
}
