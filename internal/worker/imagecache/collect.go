package imagecache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Some unused images are kept, so that a rollback needs no pull.
const (
	maxUnusedImages = 3
	maxUnusedAge    = 7 * 24 * time.Hour
	// gracePeriod protects an image that has just been fetched, and that the worker has not yet recorded as in use.
	gracePeriod = 10 * time.Minute
)

// Collect removes the unused images, except the newest few. It never removes an image that is listed in inUse.
func (c *Cache) Collect(inUse []Image, now time.Time) error {
	dirs, err := c.moveExpiredAside(inUse, now)
	for _, dir := range dirs {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// moveExpiredAside renames the images that are to be removed, and returns their new paths.
// If the worker is killed during the removal, no half-removed image is then left under a valid name.
func (c *Cache) moveExpiredAside(inUse []Image, now time.Time) (dirs []string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	unused, err := c.unusedTrees(inUse)
	for i, tree := range unused {
		age := now.Sub(tree.ModTime())
		isSurplus := i >= maxUnusedImages && age > gracePeriod
		if isSurplus || age > maxUnusedAge {
			aside := filepath.Join(c.dir, incomingDir, tree.Name())
			err = errors.Join(err, os.Rename(filepath.Join(c.dir, treesDir, tree.Name()), aside))
			dirs = append(dirs, aside)
		}
	}
	return dirs, errors.Join(err, c.removeOrphanedNames())
}

// unusedTrees returns the unpacked images that are not in use, the most recently used first.
func (c *Cache) unusedTrees(inUse []Image) ([]os.FileInfo, error) {
	entries, err := os.ReadDir(filepath.Join(c.dir, treesDir))
	var unused []os.FileInfo
	for _, entry := range entries {
		root := filepath.Join(c.dir, treesDir, entry.Name())
		isUsed := slices.ContainsFunc(inUse, func(image Image) bool { return image.Root == root })
		if info, err := entry.Info(); err == nil && !isUsed {
			unused = append(unused, info)
		}
	}
	slices.SortFunc(unused, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return unused, err
}

// removeOrphanedNames removes the name records whose digest has no unpacked image left.
func (c *Cache) removeOrphanedNames() error {
	files, err := filepath.Glob(filepath.Join(c.dir, namesDir, "*"))
	for _, file := range files {
		record, readErr := readNameRecord(file)
		if readErr != nil {
			continue
		}
		if trees, _ := filepath.Glob(filepath.Join(c.dir, treesDir, hash(record.Digest)+"-*")); len(trees) == 0 {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}
