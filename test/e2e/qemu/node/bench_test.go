package node_test

import (
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

// BenchmarkRealNode times a first load, and the reload after a reboot, on an emulated CPU.
func BenchmarkRealNode(b *testing.B) {
	RegisterTestingT(b)
	SetDefaultEventuallyTimeout(4 * time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	lab = Must(guest.StartLab(ctx, b.TempDir()))
	defer lab.Stop()
	setUp()
	Expect(k.WaitUntilReady(ctx)).To(Succeed())
	ref, manifest := v1beta1.ModuleRef{Namespace: "default", Name: "hello"}, fixture.JSON(module("hello"))

	started := time.Now()
	k.Apply(manifest)
	k.WaitReady(ref, 1)
	b.ReportMetric(time.Since(started).Seconds(), "s-apply-to-ready")

	// Both times are the guest's own, in seconds since its boot.
	Expect(lab.BootNode(ctx, "6.1")).To(Succeed())
	Eventually(onNode).WithArguments("dmesg").WithPolling(2 * time.Second).Should(ContainSubstring("hello: "))
	seconds := func(script string) float64 { return Must(strconv.ParseFloat(Must(onNode(script)), 64)) }
	reloaded := seconds(`dmesg | sed -n 's/^\[ *\([0-9.]*\)\] hello: .*/\1/p' | tail -n 1`)
	kubeletStarted := seconds(`awk '{ print $22 / 100 }' /proc/$(pidof kubelet)/stat`)
	b.ReportMetric(reloaded-kubeletStarted, "s-kubelet-to-reloaded")
	b.ReportMetric(0, "ns/op")
}
