package unpack

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const maxLinkHops = 40

// node is an entry of the image's file system, in memory. A file has content,
// a link has a target, and a directory has children.
type node struct {
	parent   *node
	children map[string]*node
	target   string
	content  *content
	// layer is the last layer that mentioned the node, or anything under it.
	layer int
	// needed nodes are written out. A whole one is needed with all that it holds or leads to.
	needed, whole bool
}

// content is a file's data, which hard links share.
type content struct {
	layer, entry int
	stored       bool
}

func (n *node) isDir() bool {
	return n.children != nil
}

type tree struct {
	root *node
	// count and nameBytes are what the tree has cost, including entries that are gone again.
	count, nameBytes int
}

func newTree() *tree {
	root := &node{children: map[string]*node{}}
	root.parent = root
	return &tree{root: root}
}

func (t *tree) put(dir *node, name string, n *node) {
	t.count++
	t.nameBytes += len(name) + len(n.target)
	n.parent = dir
	dir.children[strings.Clone(name)] = n
}

var errLinkLoop = errors.New("too many levels of links")

// resolve follows a path, and the links in it, without leaving the tree. It calls
// visit for each node on the way. Where one is missing, missing may supply it.
func (t *tree) resolve(from *node, name string, visit func(*node), missing func(dir *node, name string) *node) (*node, error) {
	at, rest := from, strings.Split(name, "/")
	if path.IsAbs(name) {
		at = t.root
	}
	for hops := 0; len(rest) > 0; {
		element := rest[0]
		rest = rest[1:]
		if !at.isDir() {
			return nil, fs.ErrNotExist
		}
		switch element {
		case "", ".":
			continue
		case "..":
			at = at.parent
			continue
		}
		next := at.children[element]
		if next == nil && missing != nil {
			next = missing(at, element)
		}
		if next == nil {
			return nil, fs.ErrNotExist
		}
		if visit(next); next.target == "" {
			at = next
			continue
		}
		if hops++; hops > maxLinkHops {
			return nil, errLinkLoop
		}
		if rest = append(strings.Split(next.target, "/"), rest...); path.IsAbs(next.target) {
			at = t.root
		}
	}
	return at, nil
}

// hide removes what the layers below put under a directory.
func (n *node) hide(layer int) {
	for name, child := range n.children {
		if child.layer < layer {
			delete(n.children, name)
		} else {
			child.hide(layer)
		}
	}
}

// need marks a path, all that it holds, and whatever its links lead to inside the image.
func (t *tree) need(from *node, name string) {
	if n, err := t.resolve(from, name, func(n *node) { n.needed = true }, nil); err == nil {
		t.needWhole(n)
	}
}

func (t *tree) needWhole(n *node) {
	if n.whole {
		return
	}
	n.needed, n.whole = true, true
	for name, child := range n.children {
		switch {
		case child.target == "":
			t.needWhole(child)
		case name == "build" || name == "source":
			child.needed = true // by convention, a link to the kernel's headers
		default:
			t.need(n, name)
		}
	}
}

// eachNeeded calls do for the needed nodes under n, a directory before what it holds.
func (n *node) eachNeeded(dir string, do func(path string, n *node) error) error {
	for name, child := range n.children {
		if !child.needed {
			continue
		}
		path := filepath.Join(dir, name)
		if err := do(path, child); err != nil {
			return err
		}
		if err := child.eachNeeded(path, do); err != nil {
			return err
		}
	}
	return nil
}

// write creates a node. Every parent is a directory that was just made, so nothing goes through a link.
func (n *node) write(path string, stored func(*content) string) error {
	switch {
	case n.isDir():
		return os.Mkdir(path, 0o755)
	case n.target != "":
		return os.Symlink(n.target, path)
	case n.content != nil:
		return os.Link(stored(n.content), path)
	}
	return nil // a device or a pipe
}
