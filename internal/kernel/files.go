package kernel

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/kernelmodules/kernel-modules/internal/modprobe"
)

// maxModuleSize bounds what a compressed module may expand to.
const maxModuleSize = 2 << 30

// moduleOf returns the name of the module in a file, if the file is one.
func moduleOf(path string) (string, bool) {
	for _, suffix := range []string{".ko", ".ko.xz", ".ko.zst", ".ko.gz"} {
		if name, ok := strings.CutSuffix(filepath.Base(path), suffix); ok {
			return modprobe.Canonical(name), true
		}
	}
	return "", false
}

// placeUncompressed makes the module in source available, uncompressed, as target.
// Builds of kmod differ in the compressions that they read, and a signature covers the uncompressed bytes.
func placeUncompressed(source, target string) error {
	if strings.HasSuffix(source, ".ko") {
		return os.Symlink(source, target)
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	var content io.Reader
	switch filepath.Ext(source) {
	case ".xz":
		content, err = xz.NewReader(bufio.NewReader(in))
	case ".gz":
		content, err = gzip.NewReader(in)
	case ".zst":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err == nil {
			defer decoder.Close()
			content = decoder
		}
	default:
		return os.Symlink(source, target) // reached through a link that is named like a module
	}
	if err != nil {
		return err
	}
	out, err := os.Create(target)
	if err != nil {
		return err
	}
	size, err := io.Copy(out, io.LimitReader(content, maxModuleSize+1))
	if size > maxModuleSize {
		err = fmt.Errorf("it expands to more than %d GiB", maxModuleSize>>30)
	}
	return errors.Join(err, out.Close())
}

func readInfoFile(path string) (*Info, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadInfo(file)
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
		name, ok := moduleOf(module)
		if !ok {
			continue
		}
		entry := depEntry{path: module}
		for need := range strings.FieldsSeq(rest) {
			if name, ok := moduleOf(need); ok {
				entry.needs = append(entry.needs, name)
			}
		}
		deps[name] = entry
	}
	return deps, lines.Err()
}
