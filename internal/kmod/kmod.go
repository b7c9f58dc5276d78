// Package kmod groups the code that knows kernel module files.
//
//   - modfile reads a .ko file.
//   - modprobe knows modprobe's arguments and the names of modules.
//   - signature signs a module.
//   - contents looks inside kmod images, and makes them.
//
// This package itself and modprobe do no I/O, so decide may import them.
// No package of the group imports decide, controller or worker.
package kmod

import "github.com/kernelmodules/kernel-modules/api/v1beta1"

// Expectation says which module an image must be able to load, and on which kernel.
type Expectation struct {
	Modprobe     v1beta1.ModprobeSpec `json:"modprobe"`
	Kernel       string               `json:"kernel"`
	Architecture string               `json:"architecture"`
}
