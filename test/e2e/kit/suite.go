package kit

import (
	"testing"
	"time"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
)

// RunSuite runs a package's specs, with timeout and interval as the defaults of Eventually.
func RunSuite(t *testing.T, name string, timeout, interval time.Duration) {
	gomega.RegisterFailHandler(ginkgo.Fail)
	gomega.SetDefaultEventuallyTimeout(timeout)
	gomega.SetDefaultEventuallyPollingInterval(interval)
	ginkgo.RunSpecs(t, name)
}
