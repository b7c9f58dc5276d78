// Package unpack writes chosen directories of a container image to the disk.
//
// While the layers stream by, the image's tree is built in memory, and file content
// goes to numbered files. No path of the image reaches the disk before the tree is whole.
package unpack

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Limits bound what one image may cost a node.
type Limits struct {
	Layers int
	// Entries counts the files, directories and links of all layers, and NameBytes their names.
	Entries, NameBytes int
	// ImageBytes bounds the uncompressed layers, and UnpackedBytes what is written to the disk.
	ImageBytes, UnpackedBytes int64
}

// DefaultLimits are the limits of a worker.
var DefaultLimits = Limits{Layers: 256, Entries: 200_000, NameBytes: 8 << 20, ImageBytes: 16 << 30, UnpackedBytes: 4 << 30}

// ErrLimit means that the image is past one of the Limits.
var ErrLimit = errors.New("the image is too large")

const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = ".wh..wh..opq"
	maxPathLength  = 4096
)

// Layer opens a tar stream, which may be compressed with gzip or zstd. It may be called twice.
type Layer func() (io.ReadCloser, error)

type unpacker struct {
	limits Limits
	paths  []string
	// store is the directory of the numbered files.
	store                     string
	tree                      *tree
	entries                   int
	imageBytes, unpackedBytes int64
	buffer                    []byte
}

// Image creates dir, with the paths of an image and whatever their links lead to inside it.
// Layers come lowest first. Links are written as they are. A path that the image lacks is left out.
func Image(layers []Layer, paths []string, dir string, limits Limits) error {
	if len(layers) > limits.Layers {
		return fmt.Errorf("%w: it has more than %d layers", ErrLimit, limits.Layers)
	}
	store, err := os.MkdirTemp(filepath.Dir(dir), "content-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(store)
	u := &unpacker{limits: limits, paths: paths, store: store, tree: newTree(), buffer: make([]byte, 256<<10)}
	for i, layer := range layers {
		if err := eachEntry(layer, limits.ImageBytes, func(entry int, header *tar.Header, data io.Reader) error {
			return u.add(i, entry, header, data)
		}); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	for _, name := range paths {
		u.tree.need(u.tree.root, name)
	}
	if err := u.fetchLinked(layers); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return u.tree.root.eachNeeded(dir, func(path string, n *node) error { return n.write(path, u.pathOf) })
}

func (u *unpacker) add(layer, entry int, header *tar.Header, data io.Reader) error {
	if err := u.charge(header); err != nil {
		return err
	}
	name := path.Join("/", header.Name)
	dirName, base := path.Split(name)
	if base == "" || header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	dir, err := u.tree.resolve(u.tree.root, dirName, func(n *node) { n.layer = layer }, func(dir *node, name string) *node {
		u.tree.put(dir, name, &node{children: map[string]*node{}})
		return dir.children[name]
	})
	if err != nil {
		return fmt.Errorf("%s is not in a directory: %w", name, err)
	}
	existing := dir.children[base]
	n := &node{layer: layer}
	switch hidden, isWhiteout := strings.CutPrefix(base, whiteoutPrefix); {
	case base == opaqueWhiteout:
		dir.hide(layer)
		return nil
	case isWhiteout:
		if target := dir.children[hidden]; target != nil && target.layer < layer {
			delete(dir.children, hidden)
		} else if target != nil {
			target.hide(layer)
		}
		return nil
	case header.Typeflag == tar.TypeDir && existing != nil && existing.isDir():
		existing.layer = layer
		return nil
	case header.Typeflag == tar.TypeDir:
		n.children = map[string]*node{}
	case header.Typeflag == tar.TypeSymlink:
		n.target = strings.Clone(header.Linkname)
	case header.Typeflag == tar.TypeLink:
		original, err := u.hardLinkTarget(header.Linkname)
		if err != nil {
			return fmt.Errorf("%s is a hard link to %s: %w", name, header.Linkname, err)
		}
		n.content, n.target = original.content, original.target
	case header.Typeflag == tar.TypeReg, header.Typeflag == tar.TypeGNUSparse:
		n.content = &content{layer: layer, entry: entry}
	}
	u.tree.put(dir, base, n)
	if header.Typeflag != tar.TypeLink && n.content != nil && u.isUnderPaths(name) {
		return u.keep(n.content, header.Size, data)
	}
	return nil
}

// charge refuses an entry by its header, before its data is read.
func (u *unpacker) charge(header *tar.Header) error {
	u.entries++
	u.imageBytes += min(max(header.Size, 0), u.limits.ImageBytes+1)
	switch {
	case max(u.entries, u.tree.count) > u.limits.Entries:
		return fmt.Errorf("%w: it has more than %d files", ErrLimit, u.limits.Entries)
	case u.tree.nameBytes > u.limits.NameBytes, len(header.Name) > maxPathLength, len(header.Linkname) > maxPathLength:
		return fmt.Errorf("%w: its file names are too long", ErrLimit)
	case u.imageBytes > u.limits.ImageBytes:
		return fmt.Errorf("%w: it holds more than %d MiB", ErrLimit, u.limits.ImageBytes>>20)
	}
	return nil
}

func (u *unpacker) hardLinkTarget(name string) (*node, error) {
	dirName, base := path.Split(path.Join("/", name))
	dir, err := u.tree.resolve(u.tree.root, dirName, func(*node) {}, nil)
	if err != nil {
		return nil, err
	}
	if n := dir.children[base]; n != nil && !n.isDir() {
		return n, nil
	}
	return nil, os.ErrNotExist
}

func (u *unpacker) isUnderPaths(name string) bool {
	return slices.ContainsFunc(u.paths, func(dir string) bool { return strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/") })
}

func (u *unpacker) pathOf(c *content) string {
	return filepath.Join(u.store, fmt.Sprintf("%d-%d", c.layer, c.entry))
}

func (u *unpacker) keep(c *content, size int64, data io.Reader) error {
	if u.unpackedBytes += size; u.unpackedBytes > u.limits.UnpackedBytes {
		return fmt.Errorf("%w: its modules and firmware take more than %d MiB", ErrLimit, u.limits.UnpackedBytes>>20)
	}
	file, err := os.OpenFile(u.pathOf(c), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	c.stored = true
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, data, u.buffer)
	return errors.Join(err, file.Close())
}

// fetchLinked reads layers again for the files that only a link made needed.
func (u *unpacker) fetchLinked(layers []Layer) error {
	missing := make([]map[int]*content, len(layers))
	_ = u.tree.root.eachNeeded("", func(_ string, n *node) error {
		if c := n.content; c != nil && !c.stored {
			if missing[c.layer] == nil {
				missing[c.layer] = map[int]*content{}
			}
			missing[c.layer][c.entry] = c
		}
		return nil
	})
	for i, wanted := range missing {
		if wanted == nil {
			continue
		}
		if err := eachEntry(layers[i], u.limits.ImageBytes, func(entry int, header *tar.Header, data io.Reader) error {
			if c := wanted[entry]; c != nil {
				return u.keep(c, header.Size, data)
			}
			return nil
		}); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return nil
}
