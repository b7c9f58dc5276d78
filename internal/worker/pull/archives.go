package pull

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/kernelmodules/kernel-modules/internal/oci/archive"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// archiveSource is a directory on the node that holds image archives.
type archiveSource struct {
	dir string
}

// find returns the image from the first archive that has it, in the order of their names.
// It skips a damaged archive, and mentions it only if no other archive has the image.
func (s archiveSource) find(_ context.Context, ref name.Reference) (*foundImage, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, err
	}
	var skipped []string
	for _, entry := range entries {
		if entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		found, err := archive.Find(filepath.Join(s.dir, entry.Name()), ref, thisPlatform)
		if err != nil {
			skipped = append(skipped, fmt.Sprintf("%s: %v", entry.Name(), err))
		} else if found != nil {
			return &foundImage{digest: found.Digest, copies: []layersFunc{found.Layers}}, nil
		}
	}
	if len(skipped) > 0 {
		return nil, fmt.Errorf("no readable archive on the node has it (%s)", statusmsg.JoinFirst(skipped, 2, "; "))
	}
	return nil, errors.New("no archive on the node has it")
}
