package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/util/retry"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

func TestSandbox(t *testing.T) {
	RunSuite(t, "sandbox", 2*time.Minute, 50*time.Millisecond)
}

var (
	ctx     = context.Background()
	box     *sandbox.Sandbox
	k       Kit
	release = releaseOf("first")
	// ns is the running spec's namespace, and the value of its nodes' label "pool".
	ns    string
	specs int
)

// ownOperator labels the specs about work that this project's operator does, and that Deckhouse otherwise does itself.
// make test-engine leaves them out.
var ownOperator = Label("own-operator")

// releaseOf returns a release for the stock engine that the environment names, or else for this project's operator.
func releaseOf(version string) cluster.Release {
	r := sandbox.Release(version)
	r.Engine = os.Getenv(cluster.EngineVariable)
	return r
}

var _ = BeforeSuite(func() {
	box = Must(sandbox.Up(ctx, SuiteDir(), 0, release))
	DeferCleanup(box.Stop)
	k = Kit{Cluster: box.Cluster}
})

var _ = BeforeEach(func() {
	specs++
	ns = fmt.Sprint("t", specs)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns}}
	Must(k.Core.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}))
	DeferCleanup(func() {
		nodes := k.Core.CoreV1().Nodes()
		Expect(nodes.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).To(Succeed())
		k.Run("delete kmod --all --timeout=1m --namespace " + ns)
		// Kubernetes would take a minute to delete the pods of the deleted nodes.
		atOnce, workers := *metav1.NewDeleteOptions(0), metav1.ListOptions{LabelSelector: "app=worker"}
		Expect(k.Core.CoreV1().Pods(v1beta1.Namespace).DeleteCollection(ctx, atOnce, workers)).To(Succeed())
	})
})

// addNode creates a node of the spec's pool.
func addNode(suffix string, changes ...func(*corev1.Node)) string {
	GinkgoHelper()
	node := sandbox.Node(ns+"-"+suffix, sandbox.Kernel)
	node.Labels["pool"] = ns
	for _, change := range changes {
		change(node)
	}
	return Must(k.Core.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})).Name
}

func onKernel(release string) func(*corev1.Node) {
	return func(node *corev1.Node) { node.Status.NodeInfo.KernelVersion = release }
}

func rebooted(node *corev1.Node) { node.Status.NodeInfo.BootID = string(uuid.NewUUID()) }
func down(node *corev1.Node)     { node.Status.Conditions[0].Status = corev1.ConditionUnknown }
func up(node *corev1.Node)       { node.Status.Conditions[0].Status = corev1.ConditionTrue }

// setStatus changes a node's status, and waits until the simulated node has the kernel that goes with it.
func setStatus(name string, changes ...func(*corev1.Node)) {
	GinkgoHelper()
	var node *corev1.Node
	Expect(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node = k.Node(name)
		for _, change := range changes {
			change(node)
		}
		_, err := k.Core.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
		return err
	})).To(Succeed())
	Eventually(func() bool {
		kernel := box.Fleet.Kernel(name)
		return kernel != nil && kernel.Boot().ID == node.Status.NodeInfo.BootID
	}).Should(BeTrue())
}

// takeDown returns once the node's worker has stopped.
func takeDown(name string) {
	GinkgoHelper()
	setStatus(name, down)
	Eventually(box.Fleet.HasWorker).WithArguments(name).Should(BeFalse())
}

// module returns a Module for the spec's pool.
func module(name, image string) *v1beta1.Module {
	return fixture.Module(ns, name, image, fixture.Selector{"pool": v1beta1.LabelValue(ns)})
}

// loaded creates a Module and waits until one node has it.
func loaded(m *v1beta1.Module) v1beta1.ModuleRef {
	GinkgoHelper()
	k.WaitReady(k.Create(m), 1)
	return m.Ref()
}

// notAccepted matches the status of a Module whose latest spec has been refused.
func notAccepted(reason, message string) OmegaMatcher {
	return Condition(v1beta1.ConditionAccepted, metav1.ConditionFalse, reason, message)
}

// admissionUnavailable matches the status of a Module whose latest spec waits for the admission check.
func admissionUnavailable(message string) OmegaMatcher {
	return Condition(v1beta1.ConditionAccepted, metav1.ConditionUnknown, v1beta1.ReasonAdmissionUnavailable, message)
}

// history returns what has happened in a node's kernel since it booted.
func history(node string) []string {
	if kernel := box.Fleet.Kernel(node); kernel != nil {
		return kernel.History()
	}
	return nil
}

// marks returns the labels and annotations that the module has put on a node.
func marks(name string) []string {
	node := k.Node(name)
	var keys []string
	for _, set := range []map[string]string{node.Labels, node.Annotations} {
		for key := range set {
			if strings.HasPrefix(key, v1beta1.LabelPrefix) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// catchUp returns when the hooks and a node's worker have handled every earlier change. To find that out, it loads and
// unloads a Module of its own. A spec can then check that nothing happened, without sleeping.
func catchUp(node string) {
	GinkgoHelper()
	hostname := v1beta1.LabelValue(k.Labels(node)[corev1.LabelHostname])
	probe := fixture.Module(ns, "probe", "probe:1", fixture.Selector{corev1.LabelHostname: hostname})
	probe.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	k.Delete(loaded(probe))
	k.WaitGone(probe.Ref())
}

// historyAfterCatchUp calls catchUp, and returns the node's history without the steps that catchUp caused.
func historyAfterCatchUp(node string) []string {
	GinkgoHelper()
	catchUp(node)
	var steps []string
	for _, step := range history(node) {
		if !strings.Contains(step, "probe") {
			steps = append(steps, step)
		}
	}
	return steps
}
