package imagecache

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

const (
	// formatDir holds the cache in its present layout. Another layout gets another directory.
	formatDir = "v1"
	// An image that nothing uses is kept while it is among the newest few and not too old, for a quick way back.
	sparesKept   = 3
	spareMaxAge  = 7 * 24 * time.Hour
	justFetched  = 10 * time.Minute
	treesDir     = "trees"
	namesDir     = "names"
	incomingDir  = "incoming"
	privateToUID = 0o700
)

// Job asks a Puller to unpack an image into Dir, unless it finds that Cache already has its digest.
type Job struct {
	Request Request `json:"request"`
	Dir     string  `json:"dir"`
	Cache   string  `json:"cache"`
}

// Cached reports whether the job has nothing to unpack for this digest.
func (j *Job) Cached(digest string) bool {
	return exists(treePath(j.Cache, digest, j.Request.Paths))
}

// Puller carries out a Job, and returns the image's digest.
type Puller func(context.Context, Job) (digest string, err error)

// Cache holds unpacked images by digest, and remembers which digest each name last had.
type Cache struct {
	dir  string
	pull Puller
	// mu keeps Collect away from a tree between its being found and its being marked as used.
	mu sync.Mutex
}

// OpenCache opens the cache under dir, and drops what an earlier worker left half unpacked.
func OpenCache(dir string, pull Puller) (*Cache, error) {
	c := &Cache{dir: filepath.Join(dir, formatDir), pull: pull}
	err := os.RemoveAll(filepath.Join(c.dir, incomingDir))
	for _, sub := range []string{treesDir, namesDir, incomingDir} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(c.dir, sub), privateToUID))
	}
	return c, err
}

// Fetch returns an image, from the cache if the pull policy allows.
func (c *Cache) Fetch(ctx context.Context, request Request) (Image, error) {
	if request.PullPolicy != corev1.PullAlways {
		if image, ok := c.lookup(request); ok {
			return image, nil
		}
	}
	incoming, err := os.MkdirTemp(filepath.Join(c.dir, incomingDir), "")
	if err != nil {
		return Image{}, err
	}
	defer os.RemoveAll(incoming)
	job := Job{Request: request, Dir: filepath.Join(incoming, "root"), Cache: c.dir}
	digest, err := c.pull(ctx, job)
	if err != nil {
		return Image{}, err
	}
	if exists(job.Dir) {
		if err := durable.SyncTree(job.Dir); err != nil {
			return Image{}, err
		}
	}
	return c.commit(&job, digest)
}

type nameRecord struct {
	Reference string `json:"reference"`
	Digest    string `json:"digest"`
}

func (c *Cache) commit(job *Job, digest string) (Image, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	image := Image{Digest: digest, Root: treePath(c.dir, digest, job.Request.Paths)}
	if !exists(image.Root) {
		if err := errors.Join(os.Rename(job.Dir, image.Root), durable.Sync(filepath.Dir(image.Root))); err != nil {
			return Image{}, err
		}
	}
	touch(image.Root)
	record, err := json.Marshal(nameRecord{Reference: job.Request.Reference, Digest: digest})
	if err != nil {
		return Image{}, err
	}
	return image, durable.WriteFile(c.namePath(&job.Request), record)
}

// lookup returns the image that a name last stood for, if the cache still has it.
func (c *Cache) lookup(request Request) (Image, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var record nameRecord
	data, err := os.ReadFile(c.namePath(&request))
	if err != nil || json.Unmarshal(data, &record) != nil {
		return Image{}, false
	}
	image := Image{Digest: record.Digest, Root: treePath(c.dir, record.Digest, request.Paths)}
	touch(image.Root)
	return image, exists(image.Root)
}

// Has reports whether an image is still on the disk.
func (c *Cache) Has(image Image) bool {
	return exists(image.Root)
}

// Collect removes spare images, and never one that is in use.
func (c *Cache) Collect(inUse []Image, now time.Time) error {
	doomed, err := c.retire(inUse, now)
	for _, dir := range doomed {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}

// retire moves trees aside, so that a crash never leaves one half removed under its own name.
func (c *Cache) retire(inUse []Image, now time.Time) (doomed []string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entries, err := os.ReadDir(filepath.Join(c.dir, treesDir))
	var spares []os.FileInfo
	for _, entry := range entries {
		root := filepath.Join(c.dir, treesDir, entry.Name())
		if info, err := entry.Info(); err == nil && !slices.ContainsFunc(inUse, func(i Image) bool { return i.Root == root }) {
			spares = append(spares, info)
		}
	}
	slices.SortFunc(spares, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, spare := range spares {
		if age := now.Sub(spare.ModTime()); age > spareMaxAge || i >= sparesKept && age > justFetched {
			aside := filepath.Join(c.dir, incomingDir, spare.Name())
			err = errors.Join(err, os.Rename(filepath.Join(c.dir, treesDir, spare.Name()), aside))
			doomed = append(doomed, aside)
		}
	}
	return doomed, errors.Join(err, c.forgetNames())
}

// forgetNames removes the names of digests that have no tree left.
func (c *Cache) forgetNames() error {
	files, err := filepath.Glob(filepath.Join(c.dir, namesDir, "*"))
	for _, file := range files {
		var record nameRecord
		if data, readErr := os.ReadFile(file); readErr != nil || json.Unmarshal(data, &record) != nil {
			continue
		}
		if trees, _ := filepath.Glob(filepath.Join(c.dir, treesDir, hash(record.Digest)+"-*")); len(trees) == 0 {
			err = errors.Join(err, os.Remove(file))
		}
	}
	return err
}

func (c *Cache) namePath(request *Request) string {
	return filepath.Join(c.dir, namesDir, hash(append([]string{request.Reference}, request.Paths...)...))
}

func treePath(cache, digest string, paths []string) string {
	return filepath.Join(cache, treesDir, hash(digest)+"-"+hash(paths...))
}

func hash(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// touch marks a tree as used. If that fails, the tree is only collected sooner.
func touch(path string) {
	_ = os.Chtimes(path, time.Time{}, time.Now())
}
