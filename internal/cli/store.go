package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/spf13/cobra"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/oci"
	"github.com/kernelmodules/kernel-modules/internal/oci/archive"
	"github.com/kernelmodules/kernel-modules/internal/oci/registry"
)

// store is where a command finds and leaves images: registries, with the logins of Docker's or Podman's config, and archives.
type store struct {
	tls          v1beta1.TLSOptions
	architecture string
	// wholeOnly refuses an index, of which a command would take one image and drop the rest.
	wholeOnly bool
	// archive takes the result in place of the registry.
	archive string
}

func (s *store) addFlags(cmd *cobra.Command, reads, writes bool) {
	cmd.Flags().BoolVar(&s.tls.Insecure, "insecure", false, "allow plain HTTP to the registry")
	cmd.Flags().BoolVar(&s.tls.InsecureSkipTLSVerify, "insecure-skip-tls-verify", false, "accept any certificate from the registry")
	if reads {
		cmd.Flags().StringVar(&s.architecture, "arch", "amd64", "architecture to take from an image that has several")
	}
	if writes {
		cmd.Flags().StringVar(&s.archive, "archive", "", "write the image to this tar file, and do not push it")
	}
}

var registries = &registry.Client{Keychain: authn.DefaultKeychain}

// read takes an archive's path or an image's name.
func (s *store) read(ctx context.Context, source string, use func(v1.Image) error) error {
	if info, err := os.Stat(source); err == nil && !info.IsDir() || strings.HasSuffix(source, ".tar") {
		if err != nil {
			return err
		}
		image, err := archive.OnlyImage(source, s.architecture)
		if err != nil {
			return err
		}
		return use(image)
	}
	image, err := registries.Get(ctx, oci.Location{Image: source, TLS: s.tls}, s.architecture)
	if err != nil {
		return err
	}
	if digest, _ := image.Digest(); s.wholeOnly && digest.String() != image.Resolved {
		return fmt.Errorf("%s is an index, and the result would have one architecture; name it with --arch", source)
	}
	return use(image.Image)
}

func (s *store) write(cmd *cobra.Command, name string, image v1.Image) error {
	ref, err := registry.ParseReference(name)
	if err != nil {
		return err
	}
	if s.archive != "" {
		err = replaceFile(s.archive, func(w io.Writer) error { return tarball.Write(ref, image, w) })
		if err == nil {
			cmd.Printf("wrote %s to %s\n", name, s.archive)
		}
		return err
	}
	digest, err := image.Digest()
	if err == nil {
		err = registries.Put(cmd.Context(), oci.Location{Image: name, TLS: s.tls}, image)
	}
	if err == nil {
		cmd.Printf("pushed %s@%s\n", name, digest)
	}
	return err
}

// replaceFile leaves the old file or the new, never a part of it. It keeps the old one's mode, and any link to it.
func replaceFile(path string, write func(io.Writer) error) error {
	mode := fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a regular file", path)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = info.Mode().Perm()
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func isModuleFile(path string) bool {
	_, is := modfile.NameOf(path)
	return is
}
