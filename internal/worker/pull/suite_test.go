package pull_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestPull(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "pull")
}
