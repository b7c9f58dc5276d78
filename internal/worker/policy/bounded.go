package policy

import (
	"errors"
	"time"
)

// kernelTimeout is how long a run waits for one load or unload. A module that hangs must not hold up the others.
const kernelTimeout = 30 * time.Second

var errUnfinished = errors.New("the kernel has not finished in time; if that lasts, reboot the node")

// isUnfinished reports whether the kernel is still at a change to a module for which a run has stopped waiting.
func (e *Enforcer) isUnfinished(name string) bool {
	select {
	case <-e.unfinished[name]:
		delete(e.unfinished, name)
	default:
	}
	return e.unfinished[name] != nil
}

// inKernel runs a change to a module, and waits for at most kernelTimeout. change must not use the Enforcer's state.
func (e *Enforcer) inKernel(name string, change func() error) error {
	result := make(chan error, 1)
	go func() { result <- change() }()
	select {
	case err := <-result:
		return err
	case <-time.After(kernelTimeout):
		e.unfinished[name] = result
		return errUnfinished
	}
}
