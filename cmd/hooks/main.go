// Command hooks is the batch binary that holds all of the module's hooks.
package main

import (
	"github.com/deckhouse/module-sdk/pkg/app"

	_ "github.com/kernelmodules/kernel-modules/hooks"
)

func main() {
	app.Run()
}
