package imagecheck

import (
	"errors"
	"os"
	"path"
	"slices"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// maxVisits limits a walk, because links to directories can make a small tree look endless.
const maxVisits = 200_000

// Walk calls visit for each regular file under dir of the image that is unpacked at root. It passes the file's path
// relative to dir, and its path on this machine.
//
// Links are resolved as they would be inside a container, so no link can lead out of the image.
func Walk(root, dir string, visit func(relative, file string) error) error {
	start, err := securejoin.SecureJoin(root, dir)
	if err != nil {
		return err
	}
	w := walker{root: root, dir: dir, visit: visit}
	return w.walkDir("", []string{start})
}

type walker struct {
	root, dir string
	visit     func(relative, file string) error
	visits    int
}

// walkDir visits the entries of the last directory in ancestors. The earlier ones are there to detect loops.
func (w *walker) walkDir(relative string, ancestors []string) error {
	entries, err := os.ReadDir(ancestors[len(ancestors)-1])
	if err != nil {
		return err
	}
	for _, entry := range entries {
		w.visits++
		if w.visits > maxVisits {
			return errors.New("the image's links lead to too many files")
		}
		if err := w.walkEntry(path.Join(relative, entry.Name()), ancestors); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) walkEntry(relative string, ancestors []string) error {
	if relative == "build" || relative == "source" {
		return nil // By convention, these two hold the kernel's headers.
	}
	file, info := w.resolve(relative)
	switch {
	case info == nil:
		return nil
	case info.Mode().IsRegular():
		return w.visit(relative, file)
	case info.IsDir() && !slices.Contains(ancestors, file):
		return w.walkDir(relative, append(ancestors, file))
	}
	return nil
}

// resolve follows the links in a path. If a link is dangling or loops, the returned info is nil.
func (w *walker) resolve(relative string) (file string, info os.FileInfo) {
	file, err := securejoin.SecureJoin(w.root, path.Join(w.dir, relative))
	if err != nil {
		return "", nil
	}
	info, _ = os.Lstat(file)
	return file, info
}
