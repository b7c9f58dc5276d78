package boot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	// sentinelFile is the file that kured looks for by default. It is in memory, so the reboot removes it.
	sentinelFile = "/run/reboot-required"
	sentinelText = "*** System restart required by a kernel-modules rollout ***\n"
	// packagesSuffix names the file in which Debian and Ubuntu list the packages that need the reboot too.
	packagesSuffix = ".pkgs"
)

// RequestReboot creates kured's sentinel file, or removes it. If someone else needs the reboot too, the file stays.
func (f *Files) RequestReboot(isRequested bool) error {
	file := filepath.Join(f.NodeRoot, sentinelFile)
	text, err := os.ReadFile(file)
	switch {
	case isRequested && errors.Is(err, fs.ErrNotExist):
		err = os.WriteFile(file, []byte(sentinelText), 0o644)
	case isRequested:
	case string(text) == sentinelText && !exists(file+packagesSuffix):
		err = os.Remove(file)
	default:
		return nil
	}
	if err != nil {
		return fmt.Errorf("the worker cannot change the node's %s: %w", sentinelFile, err)
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}
