package modfile

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"strings"
)

// DepEntry is one line of a modules.dep file.
type DepEntry struct {
	// Path is the module's file, relative to the directory of modules.dep.
	Path string
	// Needs names the modules that must be loaded first.
	Needs []string
}

// ReadDeps returns the entries of a modules.dep file, by module name. If there is no such file, the result is empty.
func ReadDeps(path string) (map[string]DepEntry, error) {
	deps := map[string]DepEntry{}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return deps, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		module, needs, _ := strings.Cut(lines.Text(), ":")
		if name, ok := NameOf(module); ok {
			deps[name] = DepEntry{Path: module, Needs: moduleNames(needs)}
		}
	}
	return deps, lines.Err()
}

// moduleNames returns the names of the modules in a list of paths that are separated by spaces.
func moduleNames(paths string) []string {
	var names []string
	for path := range strings.FieldsSeq(paths) {
		if name, ok := NameOf(path); ok {
			names = append(names, name)
		}
	}
	return names
}
