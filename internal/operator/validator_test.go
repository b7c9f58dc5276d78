package operator_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/operator"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

func statusFor(spec, lastGood string) deckhouse.ModuleConfigStatus {
	GinkgoHelper()
	validator, err := operator.NewSettingsValidator("../..")
	Expect(err).NotTo(HaveOccurred())
	config := `{spec: ` + spec + `, status: {acceptedSettings: ` + lastGood + `}}`
	return validator.Status(fixture.FromYAML[deckhouse.ModuleConfig](config))
}

var _ = Describe("A ModuleConfig", func() {
	It("has its settings accepted if they are valid", func() {
		const spec = `{version: 1, settings: {worker: {resources: {limits: {cpu: 1, memory: 1Gi}}}}}`
		status := statusFor(spec, `{logLevel: Warn}`)
		Expect(status.Message).To(BeEmpty())
		Expect(status.AcceptedSettings.Raw).To(ContainSubstring("1Gi"))
	})

	DescribeTable("keeps its last good settings, and says why, after",
		func(spec, message string) {
			status := statusFor(spec, `{logLevel: Warn}`)
			Expect(status.Message).To(ContainSubstring(message))
			Expect(status.AcceptedSettings.Raw).To(MatchJSON(`{"logLevel": "Warn"}`))
		},
		Entry("no version", `{settings: {logLevel: Debug}}`, "spec.version"),
		Entry("an unknown version", `{version: 7}`, "7 is unknown"),
		Entry("a value outside the enum", `{version: 1, settings: {logLevel: Loud}}`, "spec.settings.logLevel"),
		Entry("an unknown field", `{version: 1, settings: {worker: {nodeSelectors: {}}}}`, "nodeSelectors"),
		Entry("a value that only Deckhouse sets", `{version: 1, settings: {registry: {base: x}}}`, "registry"),
		Entry("a bad label", `{version: 1, settings: {worker: {nodeSelector: {a: "b c"}}}}`, "worker.nodeSelector"),
		Entry("a request over its limit",
			`{version: 1, settings: {worker: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}}`, "requests.cpu"),
		Entry("a CA that is not a certificate", `{version: 1, settings: {trustedCA: text}}`, "trustedCA"),
		Entry("a directory with .. in it",
			`{version: 1, settings: {worker: {firmwareDirectory: /var/../etc}}}`, "firmwareDirectory"),
	)

	It("falls back on the defaults if the last good settings are no longer valid", func() {
		Expect(statusFor(`{version: 7}`, `{removed: true}`).AcceptedSettings).To(BeNil())
	})
})
