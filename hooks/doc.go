// Package hooks registers the module's hooks. A file's number is its order before or after Helm,
// and a hook without one runs only in its own queue.
package hooks

import "github.com/deckhouse/module-sdk/pkg"

// retries picks up failed writes and time-outs, which no event announces.
var retries = []pkg.ScheduleConfig{{Name: "retries", Crontab: "*/15 * * * * *"}}

// inBackground spares a hook its first run, for which the module's start would wait.
func inBackground(bindings ...pkg.KubernetesConfig) []pkg.KubernetesConfig {
	for i := range bindings {
		bindings[i].ExecuteHookOnSynchronization = new(false)
	}
	return bindings
}
