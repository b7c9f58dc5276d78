package modprobe_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestModprobe(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "modprobe")
}
