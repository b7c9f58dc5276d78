package contents

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/signature"
)

// EachMatch visits once each module that a glob matches, with its path in the image after all links. A glob that matches none is an error.
func EachMatch(image v1.Image, globs []string, visit func(inImage, file string) error) error {
	dirs := make([]string, len(globs))
	for i, glob := range globs {
		fixed := path.Join("/", glob)
		if wildcard := strings.IndexAny(fixed, `*?[\`); wildcard >= 0 {
			fixed = fixed[:wildcard]
		}
		dirs[i] = path.Dir(fixed)
	}
	return Unpacked(image, dirs, func(root string) error {
		visited := map[string]bool{}
		for i, glob := range globs {
			found := false
			if err := EachModule(root, dirs[i], func(inImage, file string) error {
				matches, err := path.Match(path.Join("/", glob), inImage)
				if found = found || matches; !matches || visited[file] {
					return err
				}
				visited[file] = true
				return visit(strings.TrimPrefix(file, root), file)
			}); err != nil {
				return err
			}
			if !found {
				return fmt.Errorf("%s matches no kernel module in the image", glob)
			}
		}
		return nil
	})
}

// Each visits once each module of an image, with its path after all links. An image without any is an error.
func Each(image v1.Image, visit func(inImage, file string) error) error {
	return Unpacked(image, []string{"/"}, func(root string) error {
		found := false
		err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
			if _, isModule := modfile.NameOf(file); err != nil || !isModule || !entry.Type().IsRegular() {
				return err
			}
			found = true
			return visit(strings.TrimPrefix(file, root), file)
		})
		if !found && (err == nil || errors.Is(err, fs.ErrNotExist)) {
			return errors.New("the image has no kernel module")
		}
		return err
	})
}

// Sign returns the image with one more layer, which holds the signed modules. Without globs, it signs every module.
func Sign(image v1.Image, globs []string, signer *signature.Signer) (v1.Image, Files, error) {
	signed := Files{}
	each := func(visit func(inImage, file string) error) error { return EachMatch(image, globs, visit) }
	if len(globs) == 0 {
		each = func(visit func(inImage, file string) error) error { return Each(image, visit) }
	}
	if err := each(func(inImage, file string) error {
		data, err := signer.SignFile(file)
		if err != nil {
			return fmt.Errorf("signing %s: %w", inImage, err)
		}
		signed[inImage] = File{Data: data}
		return nil
	}); err != nil {
		return nil, nil, err
	}
	image, err := signed.On(image)
	return image, signed, err
}
