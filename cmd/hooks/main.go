// Command hooks is the batch binary that holds all of the module's hooks.
package main

import (
	"github.com/deckhouse/module-sdk/pkg/app"

	"github.com/kernelmodules/kernel-modules/hooks"
	"github.com/kernelmodules/kernel-modules/internal/hook"
)

func main() {
	var options []app.RunConfigOption
	if hook.OnDeckhouse() {
		options = append(options, app.WithReadiness(&app.ReadinessConfig{ProbeFunc: hooks.ReadinessProbe}))
	}
	app.Run(options...)
}
