package images_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
)

var _ = DescribeTable("A Dockerfile's base images are found",
	func(dockerfile string, expected ...string) {
		args := []v1beta1.BuildArg{{Name: "TAG", Value: "overridden"}, {Name: "TAG", Value: "given"}}
		Expect(imageplan.BaseImages(dockerfile, args)).To(Equal(expected))
	},
	Entry("after flags", "from --platform=linux/amd64 a:1", "a:1"),
	Entry("across a line break", "FROM \\\r\n  a:1", "a:1"),
	Entry("in COPY and RUN",
		"FROM scratch\nCOPY --from=a:1 / /\nRUN --mount=type=bind,from=b:1,dst=/b x", "a:1", "b:1"),
	Entry("but not earlier stages", "FROM a:1 AS Build\nFROM build\nCOPY --from=0 / /", "a:1"),
	Entry("with an argument's default", "ARG BASE=\"a:1\"\nFROM $BASE", "a:1"),
	Entry("with the last value that the build is given", "ARG TAG=default\nFROM a:${TAG}", "a:given"),
	Entry("as written if a variable is unknown", "FROM a:${OTHER}", "a:${OTHER}"),
)
