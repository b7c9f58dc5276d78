// Package durable writes files atomically and flushes them to the disk. After a crash, a file has either its old
// content or its new content. The journal, the image cache and the firmware ledger all rely on that.
package durable

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile creates or replaces the file at path.
func WriteFile(path string, data []byte) error {
	return WriteFileWithMode(path, data, 0o644)
}

// WriteFileWithMode is WriteFile for a file that has other permissions.
func WriteFileWithMode(path string, data []byte, mode fs.FileMode) error {
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer root.Close()
	return WriteWithMode(root, filepath.Base(path), bytes.NewReader(data), mode)
}

// Write creates or replaces the file name under root. Two calls for the same file must not run at the same time.
func Write(root *os.Root, name string, content io.Reader) error {
	return WriteWithMode(root, name, content, 0o644)
}

// WriteWithMode is Write for a file that has other permissions.
func WriteWithMode(root *os.Root, name string, content io.Reader, mode fs.FileMode) error {
	temporary := TemporaryName(name)
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
	if err == nil {
		err = root.Rename(temporary, name)
	}
	if err != nil {
		_ = root.Remove(temporary)
		return err
	}
	return Sync(filepath.Join(root.Name(), filepath.Dir(name)))
}

// TemporaryName returns the name under which Write creates a file before it renames it.
func TemporaryName(name string) string {
	return filepath.Join(filepath.Dir(name), "."+filepath.Base(name)+".new")
}

// Sync flushes a file or a directory to the disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncTree flushes dir and everything under it to the disk.
func SyncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		return Sync(path)
	})
}
