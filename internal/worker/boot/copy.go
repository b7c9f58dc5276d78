package boot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
	"github.com/kernelmodules/kernel-modules/internal/worker/env"
)

// This file copies the worker's programs from its container to the node's disk.

const (
	program = "/usr/bin/worker"
	// copyPrefix begins the name of each copy. The rest identifies its content.
	copyPrefix = "image-"
	// labelAttribute holds a file's SELinux label.
	labelAttribute = "security.selinux"
)

// copiedDirs have the image's programs and libraries. The kubelet mounts nothing under them, so no token is copied.
var copiedDirs = []string{"bin", "sbin", "usr/bin", "usr/sbin", "lib", "lib64", "usr/lib"}

// copyImage returns the directory that has a whole copy of this image, and makes it if there is none.
func (f *Files) copyImage() (string, error) {
	if err := errors.Join(os.MkdirAll(f.Dir, 0o700), f.identifyImage()); err != nil {
		return "", err
	}
	var mount unix.Statfs_t
	if unix.Statfs(f.Dir, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0 {
		return "", fmt.Errorf("%s is mounted with noexec", f.Dir)
	}
	root := filepath.Join(f.Dir, copyPrefix+f.imageID)
	if _, err := os.Stat(filepath.Join(root, program)); err == nil {
		return root, nil
	}
	incoming := root + ".new"
	if err := errors.Join(os.RemoveAll(root), os.RemoveAll(incoming)); err != nil {
		return "", err
	}
	if err := f.copyTo(incoming); err != nil {
		return "", errors.Join(err, os.RemoveAll(incoming))
	}
	f.labelAsProgram(filepath.Join(incoming, program))
	return root, errors.Join(os.Rename(incoming, root), durable.Sync(f.Dir))
}

func (f *Files) identifyImage() error {
	if f.imageID != "" {
		return nil
	}
	sum := sha256.New()
	err := f.walkImage(func(name, link string, content io.Reader) error {
		_, err := io.Copy(sum, io.MultiReader(strings.NewReader(name+"\x00"+link+"\x00"), content))
		return err
	})
	if err == nil {
		f.imageID = fmt.Sprintf("%.8x", sum.Sum(nil))
	}
	return err
}

func (f *Files) copyTo(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = f.walkImage(func(name, link string, content io.Reader) error {
		if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if link != "" {
			return root.Symlink(link, name)
		}
		return durable.WriteWithMode(root, name, content, 0o755)
	})
	return errors.Join(err, durable.SyncTree(dir))
}

// walkImage calls visit for each file and symbolic link to copy. A link has no content.
// The program that pulls is left out, because there is no network at boot.
func (f *Files) walkImage(visit func(name, link string, content io.Reader) error) error {
	image := os.DirFS(f.Image)
	visitEntry := func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist), "/"+name == env.Puller:
			return nil
		case err != nil, entry.IsDir():
			return err
		case entry.Type() == fs.ModeSymlink:
			link, err := fs.ReadLink(image, name)
			return errors.Join(err, visit(name, link, strings.NewReader("")))
		}
		file, err := os.Open(filepath.Join(f.Image, name))
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(name, "", file)
	}
	for _, dir := range copiedDirs {
		if err := fs.WalkDir(image, dir, visitEntry); err != nil {
			return err
		}
	}
	return nil
}

// labelAsProgram gives a file the SELinux label of the node's ordinary programs, without which systemd may not run it.
// On a node without SELinux, it does nothing. If the unit then does not run, the worker reports that.
func (f *Files) labelAsProgram(file string) {
	ordinary, _ := securejoin.SecureJoin(f.NodeRoot, "/usr/bin/env")
	label := make([]byte, 1024)
	if size, err := unix.Getxattr(ordinary, labelAttribute, label); err == nil {
		_ = unix.Setxattr(file, labelAttribute, label[:size], 0)
	}
}

func (f *Files) removeCopiesExcept(root string) error {
	copies, err := filepath.Glob(filepath.Join(f.Dir, copyPrefix+"*"))
	for _, dir := range copies {
		if dir != root {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}
	return err
}
