// Package heap paces the garbage collector of programs whose heap grows with the fleet.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// runtimeMinimum is the heap that the runtime scales by the percentage while less than that is live.
const runtimeMinimum = 4 << 20

// Pace lets the heap grow between collections by percent, or by slack bytes if that is more. A percentage alone either
// doubles a large heap or collects a small one all the time. GOGC in the environment takes precedence.
func Pace(percent int, slack uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(percentFor(live[0].Value.Uint64(), percent, slack))
	// The next collection frees this object. It holds a pointer, or it could share its memory with one that lives on.
	runtime.AddCleanup(new(*byte), func(struct{}) { Pace(percent, slack) }, struct{}{})
}

func percentFor(live uint64, percent int, slack uint64) int {
	return max(percent, int(100*slack/max(live, runtimeMinimum)))
}
