package boot_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/guest"
)

func TestBoot(t *testing.T) {
	RunSuite(t, "a real node with systemd", 8*time.Minute, 200*time.Millisecond)
}

var (
	ctx = context.Background()
	lab *guest.Lab
	k   Kit
)

var _ = BeforeSuite(func() {
	lab = Must(guest.StartSystemdLab(ctx, SuiteDir()))
	DeferCleanup(lab.Stop)
	k = Kit{Cluster: lab.Cluster}
	release := Must(lab.PushRelease(ctx))
	var group errgroup.Group
	group.Go(func() error { return lab.BootNode(ctx, "6.1") })
	group.Go(func() error { return lab.Install(ctx, release) })
	Expect(group.Wait()).To(Succeed())
	Expect(lab.WaitForWorkers(ctx, 1)).To(Succeed())
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		journal, _ := onNode("journalctl -b -o short-monotonic -n 60")
		AddReportEntry("the node's journal", journal)
	}
})

func onNode(script string) (string, error) {
	return lab.Guest.Run(ctx, script)
}

// module pushes one of the C modules, and returns a Module for it.
func module(name string) *v1beta1.Module {
	GinkgoHelper()
	Expect(lab.PushModule(ctx, name, name)).To(Succeed())
	image := guest.RegistryHost + "/" + name + ":${KERNEL_FULL_VERSION}"
	return fixture.Module("default", name, image, fixture.Selector{corev1.LabelHostname: guest.NodeName})
}

// rebootCheck returns an error if the command's exit code is not 0.
func rebootCheck() (string, error) {
	return k.Shell("kubectl kmod reboot-check " + guest.NodeName)
}

// waitForWorker waits until the worker has reported in the guest's present boot.
func waitForWorker() {
	GinkgoHelper()
	Eventually(k.NMC).WithArguments(guest.NodeName).Should(HaveField("Status.BootID", Must(lab.Guest.BootID(ctx))))
}
