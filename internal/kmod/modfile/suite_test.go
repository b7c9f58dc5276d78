package modfile_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestModfile(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "modfile")
}
