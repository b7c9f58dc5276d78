package install_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

func TestInstall(t *testing.T) {
	RunSuite(t, "the chart on a real node", 10*time.Minute, 200*time.Millisecond)
}

// Here the operator itself runs on the emulated CPU, which a slow host can barely keep up with. In test/e2e/dist, the
// same chart is installed with the operator on the host.
var _ = Describe("The chart that is pushed from dist/", Ordered, Label("long"), func() {
	ctx := context.Background()
	var (
		lab              *guest.Lab
		k                Kit
		dir, chart, tool string
	)
	helm := func(args string) (string, error) {
		env := []string{"KUBECONFIG=" + filepath.Join(lab.Dir, "admin.kubeconfig")}
		return Output(dir, env, tool, strings.Fields(args+" --namespace=operator --timeout=30m")...)
	}
	// The timeouts are long because the emulated CPU is slow, and is shared with other tests.
	const timeouts = "imageTimeoutSeconds=900,readyTimeoutSeconds=1500"
	const flags = " --create-namespace --set replicas=1," + timeouts + ",settings.monitoring.enabled=false"

	BeforeAll(func() {
		lab = Must(guest.StartLab(ctx, SuiteDir()))
		DeferCleanup(lab.Stop)
		k, tool = Kit{Cluster: lab.Cluster}, filepath.Join(Must(lab.Checkout.SetUp(ctx, "tools")), "helm")
		booted := make(chan error, 1)
		go func() { booted <- lab.BootNode(ctx, guest.Series[0]) }()
		dir = Dist(lab.Checkout, lab.Dir)
		Must(Output(dir, nil, "./publish", "--insecure", "--repo", guest.RegistryHost+"/modules"))
		chart = Must(filepath.Glob(filepath.Join(dir, "*.tgz")))[0]
		Expect(<-booted).To(Succeed())
	})

	It("takes a Module as soon as it is installed, and leaves nothing stuck when it goes", func() {
		module := filepath.Join(dir, "hello.ko")
		Expect(os.WriteFile(module, Must(lab.Guest.Module(lab.Guest.Series, "hello")), 0o600)).To(Succeed())
		const tag = guest.RegistryHost + "/hello:${KERNEL_FULL_VERSION}"
		Must(Output(dir, nil, "bin/linux-amd64/kubectl-kmod", "pack", "--insecure", "--tag", tag, module))

		Must(helm("install kernel-modules " + chart + flags))
		example := string(Must(os.ReadFile(filepath.Join(dir, "examples", "hello.yaml"))))
		k.Apply(strings.ReplaceAll(example, "registry.example.com", guest.RegistryHost))
		ref := v1beta1.ModuleRef{Namespace: "default", Name: "hello"}
		k.WaitReady(ref, 1)
		Expect(lab.Guest.Run(ctx, "cat /sys/module/hello/parameters/greeting")).To(Equal("kubernetes"))

		Must(helm("uninstall kernel-modules"))
		Expect(k.Labels(guest.NodeName)).NotTo(HaveKey(ref.ReadyLabel()))
		k.Delete(ref)
		Expect(k.Module(ref)).To(BeNil())
		const getClusterObjects = "get namespaces,clusterroles,validatingwebhookconfigurations,moduleconfigs"
		Eventually(k.Run).WithArguments(getClusterObjects).ShouldNot(ContainSubstring("kernel-modules"))
		Expect(lab.Guest.Run(ctx, "cat /proc/modules")).To(ContainSubstring("hello"))
	})
})
