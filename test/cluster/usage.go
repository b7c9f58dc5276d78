package cluster

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// OperatorMemory returns the resident bytes of the operator and its hooks together. The hooks' one program counts once.
func (c *Cluster) OperatorMemory() int {
	total, program := 0, 0
	for _, pid := range append(c.hooks(), c.operator.pid) {
		// Between its fork and its exec, a hook shows the operator's memory as its own.
		if name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid)); pid != c.operator.pid && string(name) == "operator\n" {
			continue
		}
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
		var size, resident, ofFiles int
		_, _ = fmt.Sscan(string(data), &size, &resident, &ofFiles)
		if total += resident; pid != c.operator.pid {
			total, program = total-ofFiles, max(program, ofFiles)
		}
	}
	return (total + program) * os.Getpagesize()
}

// ProcessorTimes returns what each program has used so far. "hooks" are those that have ended, and "self" is the caller.
func (c *Cluster) ProcessorTimes() (map[string]time.Duration, error) {
	times := map[string]time.Duration{}
	for _, p := range append([]*Process{c.operator, {name: "self", pid: os.Getpid()}}, c.processes...) {
		process, err := procfs.NewProc(p.pid)
		if err != nil {
			return nil, err
		}
		stat, err := process.Stat()
		if err != nil {
			return nil, err
		}
		times[p.name] = time.Duration(stat.UTime+stat.STime) * tick
		if p == c.operator {
			times["hooks"] = time.Duration(stat.CUTime+stat.CSTime) * tick
		}
	}
	return times, nil
}
