package sandbox_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

var _ = Describe("A Module", func() {
	var node string
	BeforeEach(func() { node = addNode("a") })

	It("is loaded, edited and deleted, with labels, status and events to match", func() {
		other := addNode("unselected", func(n *corev1.Node) { delete(n.Labels, "pool") })
		ref := k.Create(module("acme", "r.io/acme:1-${KERNEL_FULL_VERSION}"))
		k.Run("wait --for=condition=Ready --timeout=1m kmod/acme --namespace " + ns)
		Expect(k.Labels(node)).To(HaveKeyWithValue("kmm.node.kubernetes.io/"+ns+".acme.ready", ""))
		Expect(k.Module(ref).Finalizers).To(ConsistOf("kmm.node.kubernetes.io/module-finalizer"))
		Expect(k.Run("get kmod --namespace " + ns)).To(MatchRegexp(`acme +True +1 +1 +1 +1 +Loaded`))
		Expect(k.Run("get nmc")).To(MatchRegexp(node + ` +1 +1 +0`))
		first := k.NMC(node)
		Expect(first.OwnerReferences).To(ConsistOf(HaveField("UID", k.Node(node).UID)))
		Expect(k.NMC(other)).To(BeNil())

		k.SetImage(ref, "r.io/acme:2")
		k.WaitReady(ref, 1)
		firstLoad := first.Status.Modules[0].LastTransitionTime.Time
		Expect(k.NMC(node).Status.Modules[0].LastTransitionTime.Time).To(BeTemporally(">", firstLoad))

		k.Delete(ref)
		k.WaitGone(ref)
		Expect(history(node)).To(Equal([]string{
			"load acme r.io/acme:1-" + sandbox.Kernel, "unload acme",
			"load acme r.io/acme:2", "unload acme",
		}))
		Expect(marks(node)).To(BeEmpty())
		events := []string{"ModuleLoaded", "ModuleUnloaded", "ModuleLoaded", "ModuleUnloaded"}
		Eventually(k.Events).WithArguments(node).Should(Equal(events))
	})

	It("is not reloaded by an edit of its tolerations, pull secret, ServiceAccount or pull policy", func() {
		ref := loaded(module("acme", "a:1"))
		k.Run("create serviceaccount other --namespace " + ns)
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.Tolerations = []corev1.Toleration{{Key: "x", Operator: corev1.TolerationOpExists}}
			spec.ImageRepoSecret = &corev1.LocalObjectReference{Name: "secret"}
			spec.ModuleLoader.ServiceAccountName = "other"
			spec.ModuleLoader.Container.ImagePullPolicy = corev1.PullAlways
		})
		Eventually(func() v1beta1.NodeModuleStatus { return k.NMC(node).Status.Modules[0] }).Should(
			And(HaveField("ServiceAccountName", "other"), HaveField("Config.ImagePullPolicy", corev1.PullAlways)))
		Expect(historyAfterCatchUp(node)).To(Equal([]string{"load acme a:1"}))
	})

	It("is unloaded when it loses its moduleLoader", func() {
		ref := loaded(module("acme", "a:1"))
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.ModuleLoader = nil })
		k.Status(ref, Counts(0, 0, 0), HaveField("NotReady", BeEmpty()))
		Expect(history(node)).To(Equal([]string{"load acme a:1", "unload acme"}))
		Expect(marks(node)).To(BeEmpty())
	})

	It("leaves nothing behind if its image never pulled", func() {
		ref := k.Create(module("acme", "missing:1"))
		k.Status(ref, Counts(1, 1, 0), NotReady(v1beta1.ReasonImagePullFailed, "missing:1", node))
		k.Delete(ref)
		k.WaitGone(ref)
		Expect(k.NMC(node)).To(And(
			HaveField("Spec.Modules", BeEmpty()),
			HaveField("Status.Modules", BeEmpty()),
			HaveField("Status.Pending", BeEmpty()),
		))
		Expect(marks(node)).To(BeEmpty())
	})

	It("loads once its failing config is corrected", func() {
		ref := k.Create(module("acme", "broken:1"))
		k.Status(ref, Counts(1, 1, 0), NotReady(v1beta1.ReasonLoadFailed, "could not insert", node))
		k.SetImage(ref, "a:1")
		k.WaitReady(ref, 1)
	})

	It("stays after its deletion until a running load has finished and been undone", func() {
		ref := k.Create(module("acme", "slow:1"))
		k.Status(ref, NotReady(v1beta1.ReasonLoading, "", node))
		k.Delete(ref)
		k.WaitGone(ref)
		Expect(history(node)).To(Equal([]string{"load acme slow:1", "unload acme"}))
	})

	It("names a node on an unmapped kernel, which disturbs no other", func() {
		old := addNode("old", onKernel("5.4.0-1"))
		m := module("acme", "a:1")
		m.Spec.ModuleLoader.Container.KernelMappings[0].Regexp = `^6\.`
		k.Status(k.Create(m), Counts(2, 1, 1), NotReady(v1beta1.ReasonNoKernelMapping, "5.4.0-1", old),
			Condition(v1beta1.ConditionReady, metav1.ConditionFalse, v1beta1.ReasonNoKernelMapping, old))
	})

	It("tells two architectures with one release apart by a mapping's nodeSelector", func() {
		arm := addNode("arm", func(n *corev1.Node) { n.Labels[corev1.LabelArchStable] = "arm64" })
		m := module("acme", "")
		armNodes := fixture.Selector{corev1.LabelArchStable: "arm64"}
		m.Spec.ModuleLoader.Container.KernelMappings = []v1beta1.KernelMapping{
			{Literal: sandbox.Kernel, NodeSelector: armNodes, ContainerImage: "arm:1"},
			{Literal: sandbox.Kernel, ContainerImage: "x86:1"},
		}
		k.WaitReady(k.Create(m), 2)
		Expect(history(arm)).To(Equal([]string{"load acme arm:1"}))
		Expect(history(node)).To(Equal([]string{"load acme x86:1"}))
	})

	It("works with long names and odd kernels", func() {
		long := addNode(strings.Repeat("n", 199-len(ns)), onKernel("5.14.0-427.18.1.el9_4.x86_64+rt"))
		plus := addNode("plus", onKernel("6.1.100+"))
		m := module("acme", "a:$KERNEL_FULL_VERSION")
		m.Spec.ImageRepoSecret = &corev1.LocalObjectReference{Name: strings.Repeat("pull.", 11) + "token"}
		k.WaitReady(k.Create(m), 3)
		Expect(history(long)).To(Equal([]string{"load acme a:5.14.0-427.18.1.el9_4.x86_64_rt"}))
		Expect(history(plus)).To(Equal([]string{"load acme a:6.1.100"}))
		Eventually(k.Events).WithArguments(long).Should(Equal([]string{"ModuleLoaded"}))
	})

	DescribeTable("takes a null in its selector for the empty string",
		func(verb string) {
			k.Run("label node " + addNode("gpu") + " gpu=")
			manifest := `{apiVersion: kmm.sigs.x-k8s.io/v1beta1, kind: Module,
  metadata: {name: nbd, namespace: ` + ns + `},
  spec: {selector: {gpu: null}, moduleLoader: {container: {modprobe: {moduleName: nbd}}}}}`
			Must(k.Kubectl(ctx, manifest, verb, "-f", "-"))
			k.WaitReady(v1beta1.ModuleRef{Namespace: ns, Name: "nbd"}, 1)
			Expect(k.NMC(node)).To(BeNil())
		},
		Entry("through kubectl create", "create"),
		Entry("through kubectl apply, which drops it", "apply"),
	)

	It("keeps its last good spec through an invalid edit and a restart, and harms no other", func() {
		ref := loaded(module("acme", "a:$KERNEL_FULL_VERSION"))
		bypassWebhook()
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.Selector = fixture.Selector{"pool": "nowhere"}
			spec.ModuleLoader.Container.KernelMappings[0].Regexp = "("
		})
		const field = "spec.moduleLoader.container.kernelMappings[0].regexp"
		k.Status(ref, Counts(1, 1, 1), notAccepted(v1beta1.ReasonInvalidSpec, field),
			Condition(v1beta1.ConditionReady, metav1.ConditionFalse, v1beta1.ReasonInvalidSpec, field))

		Expect(k.StartOperator(ctx, release)).To(Succeed())
		Expect(historyAfterCatchUp(node)).To(Equal([]string{"load acme a:" + sandbox.Kernel}))
		setStatus(node, rebooted, onKernel("6.9.0"))
		Eventually(history).WithArguments(node).Should(Equal([]string{"load acme a:6.9.0"}))
	})

	It("loads after a Module whose ready label it selects, and unloads before it", func() {
		base := module("base", "base:1")
		upper := k.Create(fixture.Module(ns, "upper", "upper:1", fixture.Selector{base.Ref().ReadyLabel(): ""}))
		k.Create(base)
		k.WaitReady(upper, 1)
		setStatus(node, rebooted)
		Eventually(history).WithArguments(node).Should(Equal([]string{"load base base:1", "load upper upper:1"}))

		k.SetImage(base.Ref(), "base:2")
		Eventually(history).WithArguments(node).Should(HaveLen(6))
		k.Delete(base.Ref())
		k.WaitGone(base.Ref())
		Expect(history(node)[2:]).To(Equal([]string{
			"unload upper", "unload base",
			"load base base:2", "load upper upper:1",
			"unload upper", "unload base",
		}))
	})
})
