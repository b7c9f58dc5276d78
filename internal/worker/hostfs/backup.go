package hostfs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

// backupOf returns where the backup of one of the host's firmware files is kept.
func backupOf(name string) string {
	return path.Join(ledgerDir, fmt.Sprintf("backup-%x", sha256.Sum256([]byte(name))))
}

// prepareOverwrite makes a backup if the host has a file of this name.
// Otherwise it records the directories that will have to be created for the file.
func (l *ledger) prepareOverwrite(name string) error {
	info, err := l.root.Lstat(name)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a file in the image, and a directory on the node", name)
	case err == nil:
		return replaceWithLink(l.root, name, backupOf(name))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if !l.exists(dir) && !slices.Contains(l.Dirs, dir) {
			l.Dirs = append(l.Dirs, dir)
		}
	}
	if l.Files[name] != nil {
		return nil
	}
	// A worker that was killed during a removal may have left a backup. It must not be restored later.
	return l.removeBackups(name)
}

// uninstall restores the host's file from its backup, or removes the installed file if there is no backup.
// If the host has replaced the installed file in the meantime, uninstall leaves the host's new file alone.
func (l *ledger) uninstall(name string) error {
	_ = l.root.Remove(durable.TemporaryName(name))
	switch {
	case l.exists(name) && !l.isIntact(name):
		return nil
	case l.exists(backupOf(name)):
		return ignoreMissing(replaceWithLink(l.root, backupOf(name), name))
	}
	return ignoreMissing(l.root.Remove(name))
}

func (l *ledger) removeBackups(names ...string) error {
	for _, name := range names {
		if err := ignoreMissing(l.root.Remove(backupOf(name))); err != nil {
			return err
		}
	}
	return nil
}

// replaceWithLink atomically makes target a hard link to source.
func replaceWithLink(root *os.Root, source, target string) error {
	temporary := durable.TemporaryName(target)
	_ = root.Remove(temporary)
	if err := root.Link(source, temporary); err != nil {
		return err
	}
	// If target already is a link to the same file, the rename does nothing, and the temporary name remains.
	defer func() { _ = root.Remove(temporary) }()
	if err := root.Rename(temporary, target); err != nil {
		return err
	}
	return durable.Sync(path.Join(root.Name(), path.Dir(target)))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
