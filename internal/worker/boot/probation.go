package boot

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/kernelmodules/kernel-modules/internal/worker/durable"
)

// ProbationTime is how long after the loads at boot a crash of the node is blamed on them.
const ProbationTime = 20 * time.Second

// Probation is the path of an empty file that exists from before the loads at boot until the node has survived them.
//
// A driver may load well, and crash the node a moment later, when it finds its device. The node would then never get
// as far as the kubelet, so nobody could take the Module away from it.
type Probation string

// ProbationIn returns the Probation for Files.Dir.
func ProbationIn(dir string) Probation {
	return Probation(filepath.Join(dir, "probation"))
}

// IsOpen reports whether the probation has begun and has not ended.
// If a boot finds it so, the previous boot has ended in a crash or a power failure.
func (p Probation) IsOpen() bool {
	return exists(string(p))
}

// Begin is called before the loads.
func (p Probation) Begin() error {
	return durable.WriteFile(string(p), nil)
}

// End is called after ProbationTime, at a shutdown, or when the worker's pod starts, whichever comes first.
func (p Probation) End() error {
	err := os.Remove(string(p))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return errors.Join(err, durable.Sync(filepath.Dir(string(p))))
}
