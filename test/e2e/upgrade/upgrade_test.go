package upgrade_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

// The simulated nodes always run this tree's worker. The suite of the same name under qemu/ upgrades that too.
func TestUpgrade(t *testing.T) {
	RunSuite(t, "an upgrade of a fleet", 2*time.Minute, 100*time.Millisecond)
}

var (
	ctx = context.Background()
	box *sandbox.Sandbox
)

var _ = BeforeSuite(func() {
	previous := sandbox.Release("previous")
	previous.Bin = Must(Must(cluster.FindCheckout()).SetUp(ctx, "previous-release"))
	box = Must(sandbox.Up(ctx, SuiteDir(), 3, previous))
	DeferCleanup(box.Stop)
})

var _ = It("takes over the previous release's rollout, with one node updated, one draining and one waiting", func() {
	k := Kit{Cluster: box.Cluster}
	m := fixture.Module("default", "acme", "a:1", fixture.Selector{})
	m.Spec.DevicePlugin = fixture.FromYAML[v1beta1.DevicePluginSpec](`container: {image: "plugin:1"}`)
	m.Spec.Rollout = fixture.FromYAML[v1beta1.Rollout](`{maxUnavailable: 1, drain: {}}`)
	ref := k.Create(m)
	k.WaitReady(ref, 3)
	k.Run("create secret docker-registry login --docker-server=r.io --docker-username=u --docker-password=hunter2")
	private := fixture.Module("default", "other", "r.io/private:1", fixture.Selector{corev1.LabelHostname: "node-0"})
	private.Spec.ImageRepoSecret = &corev1.LocalObjectReference{Name: "login"}
	k.WaitReady(k.Create(private), 1)
	Expect(sharedSecret(k)).To(ContainSubstring("hunter2"))
	k.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: user, labels: {app: user}},
  spec: {nodeName: node-1, containers: [{name: c, image: "c:1"}]}}`)
	k.Run("wait pod user --for=condition=Ready")
	k.Run("create pdb guard --selector=app=user --min-available=1")
	// Without the pause, the node that stages the image first would be updated first.
	k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.Rollout.Paused = true })
	k.SetImage(ref, "a:2")
	nodes := []string{"node-0", "node-1", "node-2"}
	for _, node := range nodes {
		Eventually(k.NMC).WithArguments(node).
			Should(HaveField("Status.Pending", ConsistOf(HaveField("Reason", v1beta1.ReasonStaged))))
	}
	k.Status(ref, NotReady(v1beta1.ReasonPaused, "", nodes...))
	k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.Rollout.Paused = false })
	halfway := []OmegaMatcher{
		HaveField("Rollout.UpdatedNumber", int32(1)),
		HaveField("DevicePlugin.AvailableNumber", int32(3)),
		NotReady(string(v1beta1.StepDraining), "default/user", "node-1"),
		NotReady(v1beta1.ReasonWaitingForTurn, "", "node-2"),
	}
	rollout := k.Status(ref, halfway...).Rollout
	before := k.Lasting()

	Expect(k.StartOperator(ctx, sandbox.Release("current"))).To(Succeed())
	Expect(k.WaitUntilReady(ctx)).To(Succeed())
	Expect(k.Status(ref, halfway...).Rollout).To(And(
		HaveField("Revision", rollout.Revision), HaveField("Places", rollout.Places), HaveField("Halt", BeNil())))
	Expect(k.Lasting()).To(Equal(before))

	Expect(sharedSecret(k)).To(And(ContainSubstring("loginsVersion"), Not(ContainSubstring("hunter2"))))

	k.Run("delete pdb guard")
	complete := Condition(v1beta1.ConditionProgressing, metav1.ConditionFalse, v1beta1.ReasonComplete, "3 of 3")
	k.Status(ref, Counts(3, 3, 3), complete)
	for _, node := range nodes {
		history := []string{"load acme a:1", "unload acme", "load acme a:2"}
		if node == "node-0" {
			history = slices.Insert(history, 1, "load other r.io/private:1")
		}
		Expect(box.Fleet.Kernel(node).History()).To(Equal(history))
		Eventually(k.Node).WithArguments(node).Should(HaveField("Spec.Unschedulable", false))
	}

	By("pulling with the login that the previous release had stored")
	k.SetImage(private.Ref(), "r.io/private:2")
	k.WaitReady(private.Ref(), 1)
})

// sharedSecret returns the content of the Secret that all workers may read.
func sharedSecret(k Kit) string {
	secrets := k.Core.CoreV1().Secrets(v1beta1.Namespace)
	return fmt.Sprintf("%s", Must(secrets.Get(ctx, credentials.SecretName, metav1.GetOptions{})).Data)
}
