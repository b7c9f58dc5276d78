package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
	"github.com/kernelmodules/kernel-modules/internal/worker/policy"
)

// Node holds everything that a Worker acts on. The package test/sim has simulated versions of these parts.
type Node struct {
	Kernel  Kernel
	Images  Images
	Host    Host
	Boot    Boot
	Journal Store
	// Key holds the private key with which the worker reads its registry logins.
	Key Store
	// Report writes the status of the given NMC to the API server.
	Report func(context.Context, *v1beta1.NodeModulesConfig) error
	Log    *slog.Logger
	// If Unmanaged is true, the worker only reports, and does not change the node.
	Unmanaged bool
	// WentDownEarly is true if the node's previous boot ended without a shutdown, just after LoadAtBoot.
	WentDownEarly bool
}

// Kernel is the node's kernel. kernel.System documents the methods.
type Kernel interface {
	policy.Kernel
	Installed() []string
	PrepareFor(ctx context.Context, release, imageRoot string, spec *v1beta1.ModprobeSpec) (*kernel.PreparedLoad, error)
	Identity(name string) kernel.Identity
	HostHasBinary(part *kernel.Part) bool
	ConflictingParameters(part *kernel.Part) []string
	AnyUserRemains(users []kernel.User) bool
	Unload(ctx context.Context, load *kernel.PreparedLoad) error
	RemoveWithCommands(load *kernel.PreparedLoad, name string) error
	Restore(ctx context.Context, name string) error
}

// Images provides unpacked kmod images. imagecache.Cache documents the methods.
type Images interface {
	Fetch(ctx context.Context, request imagecache.Request) (imagecache.Image, error)
	Has(image imagecache.Image) bool
	Collect(inUse []imagecache.Image, now time.Time) error
}

// Host is the node's disk. hostfs.Disk documents the methods.
type Host interface {
	policy.Files
	CheckFirmware(leaving []v1beta1.ModuleRef, imageRoot, dir string) error
	InstallFirmware(owner v1beta1.ModuleRef, imageRoot, dir string) error
	CheckSearchPath() error
	RemoveFirmware(owner v1beta1.ModuleRef) error
	Blacklist(owner v1beta1.ModuleRef, modules []string) error
}

// Boot has the node's files that concern its next boot. boot.Files documents the methods.
type Boot interface {
	InstallUnit() error
	RemoveUnit() error
	RequestReboot(isRequested bool) error
}
