// Package hooks registers the module's hooks. A file's number is its order before Helm.
package hooks

import "github.com/deckhouse/module-sdk/pkg"

// retries picks up failed writes and time-outs, which no event announces.
var retries = []pkg.ScheduleConfig{{Name: "retries", Crontab: "*/15 * * * * *"}}
