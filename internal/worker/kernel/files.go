package kernel

import (
	"bufio"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
)

// placeUncompressed makes the module in source available, uncompressed, as target.
// Builds of kmod differ in the compressions that they read, and a signature covers the uncompressed bytes.
func placeUncompressed(source, target string) error {
	if !modfile.IsCompressed(source) {
		return os.Symlink(source, target)
	}
	out, err := os.Create(target)
	if err != nil {
		return err
	}
	return errors.Join(modfile.Uncompress(out, source), out.Close())
}

// depEntry is one line of a modules.dep.
type depEntry struct {
	path  string
	needs []string
}

// readDeps reads a modules.dep, by module name. A missing file is an empty one.
func readDeps(path string) (map[string]depEntry, error) {
	deps := map[string]depEntry{}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return deps, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		module, rest, _ := strings.Cut(lines.Text(), ":")
		name, ok := modfile.NameOf(module)
		if !ok {
			continue
		}
		entry := depEntry{path: module}
		for need := range strings.FieldsSeq(rest) {
			if name, ok := modfile.NameOf(need); ok {
				entry.needs = append(entry.needs, name)
			}
		}
		deps[name] = entry
	}
	return deps, lines.Err()
}
