package kernel

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// Origin says how the running kernel has a module.
type Origin int

// The values of Origin.
const (
	Absent Origin = iota
	// Loadable means that the node's /lib/modules has a file for it.
	Loadable
	BuiltIn
)

// Origins returns the origin of each module. The names must have underscores instead of dashes.
func (s *System) Origins(names []string) (map[string]Origin, error) {
	tree, err := s.node.modules()
	if err != nil {
		return nil, err
	}
	builtIn, err := s.node.builtIn()
	if err != nil {
		return nil, err
	}
	origins := map[string]Origin{}
	for _, name := range names {
		switch {
		case builtIn[name], isBuiltInBySysfs(name):
			origins[name] = BuiltIn
		case tree.Files[name] != "":
			origins[name] = Loadable
		}
	}
	return origins, nil
}

// builtIn reads modules.builtin, which a kernel without modules does not have.
func (n *nodeFiles) builtIn() (map[string]bool, error) {
	file, info := n.resolve(path.Join(n.dir, "modules.builtin"))
	if info == nil {
		return nil, nil
	}
	text, err := os.ReadFile(file)
	names := map[string]bool{}
	for line := range strings.FieldsSeq(string(text)) {
		names[modprobe.Canonical(strings.TrimSuffix(path.Base(line), ".ko"))] = true
	}
	return names, err
}

// isBuiltInBySysfs finds the built-in code that has parameters and cannot be a module, which modules.builtin omits.
// Only a loadable module has a directory holders.
func isBuiltInBySysfs(name string) bool {
	dir := filepath.Join("/sys/module", filepath.Base(name))
	_, parametersErr := os.Stat(filepath.Join(dir, "parameters"))
	_, holdersErr := os.Stat(filepath.Join(dir, "holders"))
	return parametersErr == nil && errors.Is(holdersErr, fs.ErrNotExist)
}
