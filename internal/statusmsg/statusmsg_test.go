package statusmsg_test

import (
	"fmt"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

var _ = DescribeTable("Clip keeps a message within its limit",
	func(message, clipped string) { Expect(statusmsg.Clip(message, 8)).To(Equal(clipped)) },
	Entry("at the limit", "12345678", "12345678"),
	Entry("past it", "123456789", "12345..."),
	Entry("without half a character", "1234üüüü", "1234..."),
	Entry("without bytes that are not text", "a\xffb", "ab"),
)

var _ = DescribeTable("JoinFirst says how many items it leaves out",
	func(items []string, joined string) { Expect(statusmsg.JoinFirst(items, 2, ", ")).To(Equal(joined)) },
	Entry("none to join", nil, ""),
	Entry("as many as the limit", []string{"a", "b"}, "a, b"),
	Entry("more", []string{"a", "b", "c", "d"}, "a, b, and 2 more"),
)

var _ = It("An error keeps its reason and its cause when it is wrapped", func() {
	err := fmt.Errorf("outer: %w", statusmsg.Errorf("LoadFailed", "reading: %w", io.EOF))
	Expect(statusmsg.ReasonOf(err, "Other")).To(Equal("LoadFailed"))
	Expect(err).To(MatchError(io.EOF))
	Expect(statusmsg.ReasonOf(io.EOF, "Other")).To(Equal("Other"))
})
