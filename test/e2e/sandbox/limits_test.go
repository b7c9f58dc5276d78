package sandbox_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var noiseSource = rand.New(rand.NewPCG(1, 1))

// noise returns text that hardly compresses.
func noise(length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = byte('!' + noiseSource.IntN(94))
	}
	return string(text)
}

// word returns random text that is valid in a label.
func word(length int) string {
	const letters = "abcdefghijklmnopqrstuvwxyz0123456789"
	text := make([]byte, length)
	for i := range text {
		text[i] = letters[noiseSource.IntN(len(letters))]
	}
	return string(text)
}

var _ = It("fits the release in its Secret with the plugins and the settings at their limits", Label("long"), func() {
	addNode("a")
	ca, _ := fixture.Certificate(time.Now())
	noProxy, labels := make([]string, 256), [2]map[string]string{{}, {}}
	for i := range noProxy {
		noProxy[i] = noise(128)
	}
	for i := range 32 {
		labels[i%2][word(253)+"/"+word(63)] = word(63)
	}
	const settings = `{trustedCA: %q, proxy: {httpProxy: %q, httpsProxy: %q, noProxy: %s}, monitoring: {labels: %s},
  ecr: {roleARN: "arn:aws:iam::111122223333:role/%s"}, worker: {nodeSelector: %s, imageArchiveDirectory: /%s}}`
	configure(fmt.Sprintf(settings,
		ca+noise(128<<10-len(ca)), noise(2048), noise(2048), fixture.JSON(noProxy), fixture.JSON(labels[0]),
		word(2000), fixture.JSON(labels[1]), word(4095)))
	Eventually(workerEnv).Should(HaveKey("SSL_CERT_DIR"))

	for i, reason := 0, v1beta1.ReasonValid; reason == v1beta1.ReasonValid; i++ {
		m := withPlugin(module(fmt.Sprint("m", i), ""))
		m.Spec.ModuleLoader, m.Spec.DevicePlugin.Container.Args = nil, []string{noise(20 << 10)}
		reason = meta.FindStatusCondition(k.Status(k.Create(m)).Conditions, v1beta1.ConditionAccepted).Reason
		if reason != v1beta1.ReasonValid {
			Expect(reason).To(Equal(v1beta1.ReasonLimitExceeded))
			Eventually(daemonSets).Should(HaveLen(i))
		}
	}
	largest := 0
	helmReleases := metav1.ListOptions{LabelSelector: "owner=helm"}
	for _, secret := range Must(k.Core.CoreV1().Secrets("").List(ctx, helmReleases)).Items {
		largest = max(largest, len(secret.Data["release"]))
	}
	AddReportEntry("bytes of the release", largest)
	Expect(largest).To(BeNumerically(">", 800<<10), "the spec no longer comes near the limit")
})
