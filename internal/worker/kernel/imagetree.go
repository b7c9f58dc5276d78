package kernel

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
)

// imageTree is the module directory of an unpacked image.
type imageTree struct {
	// dir is its path in the image.
	dir string
	// files holds the path on this host of each module, by name.
	files map[string]string
	// deps is the image's own modules.dep, which may be absent or stale, and serves as a hint.
	deps map[string]depEntry
}

func readImageTree(root string, spec *v1beta1.ModprobeSpec, release string) (*imageTree, error) {
	dirs := imagecache.ModuleDirs(spec, release)
	for _, dir := range dirs {
		tree := &imageTree{dir: dir, files: map[string]string{}}
		depsFile, err := securejoin.SecureJoin(root, path.Join(dir, "modules.dep"))
		if err != nil {
			return nil, err
		}
		if tree.deps, err = readDeps(depsFile); err != nil {
			return nil, err
		}
		ranks := map[string]int{}
		err = imagecache.Walk(root, dir, func(relative, file string) error {
			name, ok := modfile.NameOf(relative)
			if rank := tree.rank(name, relative); ok && rank > ranks[name] {
				ranks[name], tree.files[name] = rank, file
			}
			return nil
		})
		if !errors.Is(err, fs.ErrNotExist) {
			return tree, err
		}
	}
	return nil, statusmsg.Errorf(v1beta1.ReasonModuleNotFound, "the image has no directory %s%s", dirs[0], otherKernels(root, path.Dir(dirs[0])))
}

// rank orders files that hold modules of one name, as depmod would have.
func (t *imageTree) rank(name, relative string) int {
	top, _, _ := strings.Cut(relative, "/")
	if t.deps[name].path == relative {
		return 10
	}
	return 2 + slices.Index([]string{"weak-updates", "extra", "updates"}, top)
}

func otherKernels(root, modulesDir string) string {
	dir, err := securejoin.SecureJoin(root, modulesDir)
	if err != nil {
		return ""
	}
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if len(names) == 0 {
		return ""
	}
	return "; it has modules for " + strings.Join(names, ", ")
}
