package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// CheckFirmware reports whether an unpacked image has firmware under dir.
func (d *Disk) CheckFirmware(image, dir string) error {
	_, err := firmwareIn(image, dir)
	return err
}

// firmwareIn returns the path on this host of each file, by the name under which the kernel asks for it.
func firmwareIn(image, dir string) (map[string]string, error) {
	files := map[string]string{}
	err := imagecache.Walk(image, dir, func(name, file string) error {
		if top, _, _ := strings.Cut(name, "/"); top != ownDir {
			files[name] = file
		}
		return nil
	})
	if err != nil {
		return nil, statusmsg.Errorf(v1beta1.ReasonModuleNotFound, "the image has no firmware directory %s", dir)
	}
	return files, nil
}

// InstallFirmware makes the files under dir of an image owner's firmware, in place of
// what it had. A file of the host is kept aside, and Modules may share equal files.
func (d *Disk) InstallFirmware(owner v1beta1.ModuleRef, image, dir string) error {
	files, err := firmwareIn(image, dir)
	if err != nil {
		return err
	}
	sums := map[string]string{}
	for name, file := range files {
		if sums[name], err = sumOf(os.Open, file); err != nil {
			return err
		}
	}
	return d.withLedger(func(root *os.Root, l *ledger) error {
		names := slices.Sorted(maps.Keys(files))
		for _, name := range names {
			if item := l.Files[name]; item != nil && item.SHA256 != sums[name] {
				if i := slices.IndexFunc(item.Owners, func(o string) bool { return o != owner.String() }); i >= 0 {
					return statusmsg.Errorf(v1beta1.ReasonModuleConflict, "Module %s has installed another %s", item.Owners[i], name)
				}
			}
		}
		if err := l.release(root, owner.String(), sums); err != nil {
			return err
		}
		// Backups come first, then the ledger, and only then is anything overwritten.
		var due []string
		for _, name := range names {
			if !l.Files[name].isIntact(root, name) {
				if err := l.prepare(root, name); err != nil {
					return err
				}
				due = append(due, name)
			}
			l.own(name, sums[name], owner.String())
		}
		if current := d.searchPath(); current != d.HostFirmwareDir {
			l.SearchPath = current
		}
		if err := l.write(root); err != nil {
			return err
		}
		for _, name := range due {
			if err := place(root, name, files[name]); err != nil {
				return err
			}
		}
		return d.setSearchPath(d.HostFirmwareDir)
	})
}

// RemoveFirmware removes the files that owner alone has, and puts back the host's.
func (d *Disk) RemoveFirmware(owner v1beta1.ModuleRef) error {
	return d.withLedger(func(root *os.Root, l *ledger) error {
		if err := l.release(root, owner.String(), nil); err != nil || len(l.Files) > 0 {
			return err
		}
		if _, err := root.Lstat(ledgerFile); err == nil && d.searchPath() == d.HostFirmwareDir {
			if err := d.setSearchPath(l.SearchPath); err != nil {
				return err
			}
		}
		return root.RemoveAll(ownDir)
	})
}

func (d *Disk) withLedger(do func(*os.Root, *ledger) error) error {
	d.firmwareMu.Lock()
	defer d.firmwareMu.Unlock()
	root, err := os.OpenRoot(d.FirmwareDir)
	if err != nil {
		return err
	}
	defer root.Close()
	l, err := readLedger(root)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(ownDir, 0o700); err != nil {
		return err
	}
	return do(root, l)
}

// prepare keeps aside whatever the host has under name, and notes the directories that will be new.
func (l *ledger) prepare(root *os.Root, name string) error {
	info, err := root.Lstat(name)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("%s is a directory on the node", name)
	case err == nil:
		return linkOver(root, name, backupOf(name))
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, err := root.Lstat(dir); err != nil && !slices.Contains(l.Dirs, dir) {
			l.Dirs = append(l.Dirs, dir)
		}
	}
	if l.Files[name] != nil {
		return nil
	}
	return ignoreMissing(root.Remove(backupOf(name))) // left by a removal that was cut off
}

func (l *ledger) own(name, sum, owner string) {
	if l.Files[name] == nil {
		l.Files[name] = &ledgerItem{SHA256: sum}
	}
	if item := l.Files[name]; !slices.Contains(item.Owners, owner) {
		item.Owners = append(item.Owners, owner)
	}
}

func place(root *os.Root, name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	return durable.Write(root, name, file)
}

// release gives up owner's files, except those whose sums are in keep.
func (l *ledger) release(root *os.Root, owner string, keep map[string]string) error {
	var gone []string
	changed := false
	for name, item := range l.Files {
		if !slices.Contains(item.Owners, owner) || keep[name] == item.SHA256 {
			continue
		}
		changed = true
		if item.Owners = slices.DeleteFunc(item.Owners, func(o string) bool { return o == owner }); len(item.Owners) == 0 {
			if err := item.undo(root, name); err != nil {
				return err
			}
			delete(l.Files, name)
			gone = append(gone, name)
		}
	}
	if !changed {
		return nil
	}
	// In reverse order a directory comes after what it holds. One that is not empty stays.
	slices.Sort(l.Dirs)
	for i, dir := range slices.Backward(l.Dirs) {
		if ignoreMissing(root.Remove(dir)) == nil {
			l.Dirs = slices.Delete(l.Dirs, i, i+1)
		}
	}
	// Backups outlive the ledger's entries, or a second try could take a restored file for ours.
	err := l.write(root)
	for _, name := range gone {
		if err == nil {
			err = ignoreMissing(root.Remove(backupOf(name)))
		}
	}
	return err
}

// undo leaves a file alone that the host has replaced since.
func (i *ledgerItem) undo(root *os.Root, name string) error {
	_ = root.Remove(durable.TemporaryName(name))
	if _, err := root.Lstat(name); err == nil && !i.isIntact(root, name) {
		return nil
	}
	if _, err := root.Lstat(backupOf(name)); err == nil {
		return ignoreMissing(linkOver(root, backupOf(name), name))
	}
	return ignoreMissing(root.Remove(name))
}

func (d *Disk) searchPath() string {
	data, _ := os.ReadFile(d.SearchPathFile)
	return strings.TrimRight(string(data), "\n\x00")
}

// setSearchPath ends the value with a NUL: the kernel would keep a newline, and ignore an empty write.
func (d *Disk) setSearchPath(dir string) error {
	if d.searchPath() == dir {
		return nil
	}
	return os.WriteFile(d.SearchPathFile, []byte(dir+"\x00"), 0o644)
}
