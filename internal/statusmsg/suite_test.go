package statusmsg_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func TestStatusMsg(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "statusmsg")
}
