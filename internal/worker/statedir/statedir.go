// Package statedir prepares the directory in which the worker keeps its state on the node.
package statedir

import (
	"fmt"
	"os"
	"syscall"
)

// The names in the state directory.
const (
	Journal = "journal.json"
	Images  = "images"
	// Key is the private key with which the worker reads its registry logins.
	Key = "key.json"
	// Work holds what the worker makes for one run of modprobe.
	Work = "work"
	// Boot holds what the systemd unit for loadAtBoot needs.
	Boot = "boot"
)

// Lock locks a state directory until the result is closed, or the process ends.
// If the previous pod was deleted by force, its worker may still be running, and two must never act on one node.
func Lock(dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot lock %s; another worker may be running on this node: %w", dir, err)
	}
	return file, nil
}
