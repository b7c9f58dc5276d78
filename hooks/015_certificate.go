package hooks

import (
	"context"

	tlscertificate "github.com/deckhouse/module-sdk/common-hooks/tls-certificate"
	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/registry"

	"github.com/kernelmodules/kernel-modules/internal/controller/certificate"
	"github.com/kernelmodules/kernel-modules/internal/controller/hookrun"
)

// This hook issues the webhook's certificate, and renews it.
var _ = registry.RegisterFunc(certificateConfig(), hookrun.Handler(func(ctx context.Context, run *hookrun.Run) error {
	return certificate.Reconcile(ctx, run.HookInput)
}))

// certificateConfig has module-sdk's bindings: the Secret, and a daily run.
func certificateConfig() *pkg.HookConfig {
	config := tlscertificate.GenSelfSignedTLSConfig(certificate.Settings)
	config.OnBeforeHelm.Order = 15
	config.Queue = "/modules/kernel-modules/lifecycle"
	return config
}
