// Package dist assembles what is shipped, without a daemon, and so that the same inputs give the same bytes.
package dist

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kernelmodules/kernel-modules/internal/kmod/contents"
)

// Sources are what the images are made of.
type Sources struct {
	// Bin has the Go programs, and the module's directory under modules/.
	Bin string
	// Debian is an unpacked tree with kmod, Buildah and the public CAs.
	Debian string
}

// ImageNames are the module's own images.
var ImageNames = []string{"worker", "webhook", "builder", "operator"}

// Image assembles the image with one of the ImageNames.
func (s Sources) Image(name string) (v1.Image, error) {
	files := contents.Files{}
	config := v1.Config{Entrypoint: []string{"/usr/bin/" + name}}
	err := addFile(files, "usr/bin/"+name, filepath.Join(s.Bin, name))
	switch name {
	case "worker":
		err = errors.Join(err, addFile(files, "usr/bin/kmod-pull", filepath.Join(s.Bin, "kmod-pull")), s.addTool(files, "bin/kmod"), s.addCAs(files))
	case "webhook":
		config.User = "64535"
		err = errors.Join(err, addFile(files, "usr/bin/exporter", filepath.Join(s.Bin, "exporter")))
	case "builder":
		files["etc/passwd"], files["var/tmp/.keep"] = contents.File{Data: []byte("root:x:0:0:root:/work:\n")}, contents.File{}
		err = errors.Join(err, s.addTool(files, "usr/bin/buildah"), s.addCAs(files))
	case "operator":
		config.User, files["global-hooks/.keep"] = "64535", contents.File{}
		config.Env = []string{"MODULES_DIR=/modules", "GLOBAL_HOOKS_DIR=/global-hooks", "HOME=/tmp", "LOG_LEVEL=info", "DEBUG_UNIX_SOCKET=/tmp/debug.socket"}
		err = errors.Join(err, addTree(files, "modules", filepath.Join(s.Bin, "modules")), s.addCAs(files))
	}
	if err != nil {
		return nil, fmt.Errorf("the %s image: %w", name, err)
	}
	return files.Image("amd64", config)
}

func addFile(files contents.Files, name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(source)
	files[name] = contents.File{Data: data, Executable: info.Mode()&0o100 != 0}
	return err
}

func addTree(files contents.Files, dir, source string) error {
	return fs.WalkDir(os.DirFS(source), ".", func(relative string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return addFile(files, path.Join(dir, relative), filepath.Join(source, relative))
	})
}

func (s Sources) addCAs(files contents.Files) error {
	var bundle []byte
	certificates, _ := filepath.Glob(filepath.Join(s.Debian, "usr/share/ca-certificates/mozilla/*.crt"))
	for _, certificate := range certificates {
		data, err := os.ReadFile(certificate)
		if err != nil {
			return err
		}
		bundle = append(append(bundle, data...), '\n')
	}
	if files["etc/ssl/certs/ca-certificates.crt"] = (contents.File{Data: bundle}); bundle == nil {
		return fmt.Errorf("%s has no CAs", s.Debian)
	}
	return nil
}

// addTool adds one of Debian's programs, with the notice of its package.
func (s Sources) addTool(files contents.Files, program string) error {
	notice := path.Join("usr/share/doc", path.Base(program), "copyright")
	return errors.Join(addFile(files, notice, filepath.Join(s.Debian, notice)), s.addWithLibraries(files, program))
}

// addWithLibraries adds a file, and what the dynamic linker needs for it.
func (s Sources) addWithLibraries(files contents.Files, name string) error {
	if _, added := files[name]; added {
		return nil
	}
	source, err := securejoin.SecureJoin(s.Debian, name)
	if err == nil {
		err = addFile(files, name, source)
	}
	if err != nil {
		return err
	}
	program, err := elf.NewFile(bytes.NewReader(files[name].Data))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	libraries, err := program.ImportedLibraries()
	if err != nil {
		return err
	}
	for _, library := range libraries {
		dirs := []string{"lib64", "lib/x86_64-linux-gnu", "usr/lib/x86_64-linux-gnu"}
		i := slices.IndexFunc(dirs, func(dir string) bool {
			_, err := os.Lstat(filepath.Join(s.Debian, dir, library))
			return err == nil
		})
		if i < 0 {
			return fmt.Errorf("%s needs %s, which is not under %s", name, library, s.Debian)
		}
		if err := s.addWithLibraries(files, path.Join(dirs[i], library)); err != nil {
			return err
		}
	}
	return nil
}
