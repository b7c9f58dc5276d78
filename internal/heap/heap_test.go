package heap_test

import (
	"runtime"
	"runtime/metrics"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/heap"
)

func TestHeap(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "heap")
}

var _ = It("gives a small heap its slack and a large one its percentage, as the heap changes", func() {
	GinkgoT().Setenv("GOGC", "")
	heap.Pace(40, 32<<20)
	percent := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	large := make([]byte, 256<<20)
	Eventually(percent, "1m").Should(BeEquivalentTo(40))
	runtime.KeepAlive(large)
	Eventually(percent, "1m").Should(BeNumerically(">", 200))
})
