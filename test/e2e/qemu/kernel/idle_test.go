package kernel_test

import (
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

// BenchmarkIdleWorker measures a worker that has loaded two Modules and then has nothing to do.
// Each round lasts a minute.
func BenchmarkIdleWorker(b *testing.B) {
	RegisterTestingT(b)
	SetDefaultEventuallyTimeout(90 * time.Second)
	lab = Must(guest.StartLab(ctx, b.TempDir()))
	defer lab.Stop()
	setUp()
	load(simple("hello", ko("hello")), simple("kintree", ko("kintree")))
	before := len(Must(k.Writes()))
	for b.Loop() {
		time.Sleep(time.Minute)
	}
	writes := 0
	for _, write := range Must(k.Writes())[before:] {
		if write.User.Name == cluster.Simulator {
			writes++
		}
	}
	b.ReportMetric(float64(writes), "writes")
	for field, unit := range map[string]string{"VmRSS": "MiB-resident", "RssAnon": "MiB-anonymous"} {
		value := sh("awk '/" + field + "/ { print $2 }' /proc/$(cat /run/worker.pid)/status")
		kib := Must(strconv.ParseFloat(value, 64))
		b.ReportMetric(kib/1024, unit)
	}
}
