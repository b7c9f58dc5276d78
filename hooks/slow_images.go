package hooks

import (
	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/images"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
)

// This hook waits for slow registries, retries what has failed, and notices an image that a registry has lost.
var _ = registry.RegisterFunc(&pkg.HookConfig{
	Queue:      "/modules/kernel-modules/slow-images",
	Kubernetes: inBackground(snapshot.ModuleImages, snapshot.Jobs),
	Schedule:   retries,
}, advanceImages(images.SlowTimeout))
