package sandbox_test

import (
	"math"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/admission"
	"github.com/kernelmodules/kernel-modules/internal/decide/plugin"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

func withPlugin(m *v1beta1.Module) *v1beta1.Module {
	m.Spec.DevicePlugin = fixture.FromYAML[v1beta1.DevicePluginSpec](`container: {image: "plugin:1"}`)
	return m
}

func withDRA(m *v1beta1.Module, class string) *v1beta1.Module {
	m.Spec.DRA = fixture.FromYAML[v1beta1.DRASpec](`{driverName: acme.example.com, container: {image: "driver:1"},
  deviceClasses: [{name: ` + class + `, selectors: [{cel: {expression: "device.driver == 'acme.example.com'"}}]}]}`)
	return m
}

func daemonSets() []appsv1.DaemonSet {
	return Must(k.Core.AppsV1().DaemonSets(ns).List(ctx, metav1.ListOptions{})).Items
}

func pods() []corev1.Pod {
	return Must(k.Core.CoreV1().Pods(ns).List(ctx, metav1.ListOptions{})).Items
}

// holdPod keeps the namespace's only pod from being deleted, like a plugin that is slow to stop.
// It returns a function that releases the pod.
func holdPod() func() {
	GinkgoHelper()
	Eventually(pods).Should(ConsistOf(HaveField("DeletionTimestamp", BeNil())))
	patch := "patch pod " + pods()[0].Name + " --namespace " + ns + " --type=merge --patch "
	k.Run(patch + `{"metadata":{"finalizers":["example.com/hold"]}}`)
	return func() { k.Run(patch + `{"metadata":{"finalizers":null}}`) }
}

func counted(field string, matching, desired, available int32) OmegaMatcher {
	return HaveField(field, Equal(&v1beta1.NodeCounts{
		NodesMatchingSelectorNumber: matching,
		DesiredNumber:               desired,
		AvailableNumber:             available,
	}))
}

// onlyContainerRuns matches a list of containers that has exactly one, with this image.
func onlyContainerRuns(image string) OmegaMatcher {
	return ConsistOf(HaveField("Image", image))
}

var _ = Describe("A Module's plugin", func() {
	var node string
	BeforeEach(func() { node = addNode("a") })

	It("runs only where the module is ready, and is counted and labelled", func() {
		failing := addNode("failing", onKernel("broken"))
		ref := k.Create(withPlugin(module("acme", "a:$KERNEL_FULL_VERSION")))
		k.Status(ref, Counts(2, 2, 1), counted("DevicePlugin", 2, 2, 1), counted("DRA", 0, 0, 0))
		Expect(k.Labels(node)).To(HaveKey("kmm.node.kubernetes.io/" + ns + ".acme.device-plugin-ready"))
		Expect(marks(failing)).To(BeEmpty())
		container := And(
			HaveField("SecurityContext.Privileged", HaveValue(BeTrue())),
			HaveField("VolumeMounts", ContainElement(HaveField("MountPath", "/var/lib/kubelet/device-plugins"))),
		)
		Expect(pods()).To(ConsistOf(And(
			HaveField("Spec.NodeName", node),
			HaveField("Spec.PriorityClassName", "system-node-critical"),
			HaveField("Labels", HaveKeyWithValue("kmm.node.kubernetes.io/role", "device-plugin")),
			HaveField("Spec.Containers", ConsistOf(container)),
		)))
	})

	It("stops before the kernel module is replaced, and before it is unloaded", func() {
		ref := loaded(withPlugin(module("acme", "a:1")))
		letGo := holdPod()
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.ModuleLoader.Container.Modprobe.Parameters = []string{"a=1"}
		})
		k.Status(ref, Counts(1, 1, 0), NotReady(string(v1beta1.StepStopping), "acme", node))
		Expect(historyAfterCatchUp(node)).To(HaveLen(1))
		letGo()
		k.WaitReady(ref, 1)

		letGo = holdPod()
		k.Delete(ref)
		k.Status(ref, NotReady(v1beta1.ReasonWaitingForPlugin, "acme", node))
		Expect(historyAfterCatchUp(node)).To(HaveLen(3))
		letGo()
		k.WaitGone(ref)
		Expect(historyAfterCatchUp(node)).To(HaveLen(4))
		Expect(marks(node)).To(BeEmpty())
		Eventually(daemonSets).Should(BeEmpty())
	})

	It("follows the selector alone once the loader is removed, and stops when it is removed itself", func() {
		ref := loaded(withPlugin(module("acme", "a:1")))
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.ModuleLoader = nil })
		k.Status(ref, Counts(0, 0, 0), counted("DevicePlugin", 1, 1, 1), HaveField("NotReady", BeEmpty()))
		Expect(history(node)).To(Equal([]string{"load acme a:1", "unload acme"}))
		poolOnly := Equal(map[string]string{"pool": ns})
		Expect(daemonSets()).To(ConsistOf(HaveField("Spec.Template.Spec.NodeSelector", poolOnly)))

		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.DevicePlugin = nil })
		k.Status(ref, counted("DevicePlugin", 0, 0, 0), HaveField("NotReady", BeEmpty()))
		Eventually(pods).Should(BeEmpty())
		Expect(marks(node)).To(BeEmpty())
	})

	It("can become a DRA driver, under a new name and with its DeviceClasses, and reloads nothing", func() {
		ref := loaded(withPlugin(module("acme", "a:1")))
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) {
			spec.DevicePlugin, spec.DRA = nil, withDRA(&v1beta1.Module{}, ns).Spec.DRA
		})
		k.Status(ref, counted("DRA", 1, 1, 1), counted("DevicePlugin", 0, 0, 0))
		draLabel, pluginLabel := ref.PluginReadyLabel("dra"), ref.PluginReadyLabel("device-plugin")
		Expect(k.Labels(node)).To(And(HaveKey(draLabel), Not(HaveKey(pluginLabel))))
		container := And(HaveField("Env", HaveLen(6)), HaveField("LivenessProbe.GRPC.Port", int32(51515)))
		Eventually(daemonSets).Should(ConsistOf(HaveField("Spec.Template.Spec", And(
			HaveField("HostNetwork", true),
			HaveField("Volumes", HaveLen(3)),
			HaveField("Containers", ConsistOf(container)),
		))))
		Eventually(k.Run).WithArguments("get deviceclasses -o yaml").
			Should(ContainSubstring("device.driver == 'acme.example.com'"))
		Expect(history(node)).To(HaveLen(1))

		sameClass := k.Create(withDRA(module("second", "b:1"), ns))
		k.Status(sameClass, notAccepted(v1beta1.ReasonNameTaken, ref.String()))
	})

	It("lifts a startup taint only once it and the module are ready", func() {
		k.Run("taint node " + node + " acme/starting=yes:NoSchedule other:PreferNoSchedule")
		m := withPlugin(module("acme", "a:1"))
		m.Spec.StartupTaint = &v1beta1.StartupTaint{Key: "acme/starting"}
		m.Spec.DevicePlugin.Container.Image = "missing:1"
		ref := k.Create(m)
		k.Status(ref, Counts(1, 1, 1), NotReady(v1beta1.ReasonPluginNotReady, "ImagePullBackOff", node))
		Expect(k.Node(node).Spec.Taints).To(HaveLen(2))
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.DevicePlugin.Container.Image = "plugin:1" })
		k.WaitReady(ref, 1)
		Expect(k.Node(node).Spec.Taints).To(ConsistOf(HaveField("Key", "other")))
	})

	It("waits until a quota allows its DaemonSet, and holds up no other Module", func() {
		k.Run("create quota none --hard=count/daemonsets.apps=0 --namespace " + ns)
		ref := k.Create(withPlugin(module("acme", "a:1")))
		k.Status(ref, admissionUnavailable("quota"))
		other := withPlugin(module("other", "b:1"))
		other.Namespace = metav1.NamespaceDefault
		k.Delete(loaded(other))
		k.WaitGone(other.Ref())
		k.Run("delete quota none --namespace " + ns)
		k.WaitReady(ref, 1)
	})

	It("does not hold up the release when another plugin has used up the quota", func() {
		k.Run("create quota one --hard=count/daemonsets.apps=1 --namespace " + ns)
		Eventually(k.Run).WithArguments("get quota one -o jsonpath={.status.used} --namespace " + ns).
			ShouldNot(BeEmpty())
		// After a restart, the hooks see both Modules in one run, so each of them passes its dry run.
		k.StopOperator()
		first, second := k.Create(withPlugin(module("first", "a:1"))), k.Create(withPlugin(module("second", "b:1")))
		Expect(k.StartOperator(ctx, release)).To(Succeed())
		statuses := func() []v1beta1.ModuleStatus {
			return []v1beta1.ModuleStatus{k.Module(first).Status, k.Module(second).Status}
		}
		Eventually(statuses).Should(ConsistOf(counted("DevicePlugin", 1, 1, 1), admissionUnavailable("quota")))
		k.Run("delete quota one --namespace " + ns)
		k.WaitReady(first, 1)
		k.WaitReady(second, 1)
	})

	It("keeps its last spec when a policy refuses only the update", func() {
		ref := loaded(withPlugin(module("acme", "a:1")))
		policy := `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [daemonsets], operations: [UPDATE]}]
  validations: [{expression: "request.namespace != '` + ns + `'", message: "it is frozen"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}`
		k.Apply(policy)
		DeferCleanup(k.Run, "delete validatingadmissionpolicybinding,validatingadmissionpolicy frozen")
		Eventually(func() error {
			_, err := k.Kubectl(ctx, "", "annotate", "daemonsets", "--all", "a=b", "--dry-run=server", "-n", ns)
			return err
		}).Should(MatchError(ContainSubstring("it is frozen")))

		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.DevicePlugin.Container.Image = "plugin:2" })
		k.Status(ref, notAccepted(v1beta1.ReasonAdmissionRefused, "it is frozen"))
		Expect(pods()).To(ConsistOf(HaveField("Spec.Containers", onlyContainerRuns("plugin:1"))))
	})

	It("is refused for a number that the templates would round out of range", func() {
		m := withPlugin(module("acme", "a:1"))
		m.Spec.Tolerations = []corev1.Toleration{{
			Key:               "a",
			Operator:          corev1.TolerationOpExists,
			Effect:            corev1.TaintEffectNoExecute,
			TolerationSeconds: new(int64(math.MaxInt64)),
		}}
		object := plugin.Objects(v1beta1.ModuleRef{Namespace: ns, Name: m.Name}, &m.Spec)[0]
		err := admission.Checker{Client: k.Client}.DryRunCreate(ctx, object)
		Expect(err).To(And(Satisfy(admission.IsRefusal), MatchError(ContainSubstring("tolerationSeconds"))))
	})

	It("is deleted when Helm has lost track of it, and a user's copy is not", func() {
		ref := loaded(withPlugin(module("acme", "a:1")))
		for name, manager := range map[string]string{"orphan": "helm", "copy": "kubectl"} {
			set := daemonSets()[0]
			set.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: set.Labels, Annotations: set.Annotations}
			set.Spec.Selector.MatchLabels[v1beta1.ModuleNameLabel] = name
			set.Spec.Template.Labels[v1beta1.ModuleNameLabel] = name
			set.Spec.Template.Spec.NodeSelector = map[string]string{"pool": "none"}
			Must(k.Core.AppsV1().DaemonSets(ns).Create(ctx, &set, metav1.CreateOptions{FieldManager: manager}))
		}
		k.Edit(ref, func(spec *v1beta1.ModuleSpec) { spec.DevicePlugin.Container.Image = "plugin:2" })
		Eventually(daemonSets).Should(ConsistOf(HaveField("Name", HavePrefix("acme-")), HaveField("Name", "copy")))
	})

	It("harms no other Module, whatever it holds", func() {
		failedReleases := func() []string {
			names := k.Run("get secrets --namespace kernel-modules-operator --selector=status=failed -o name")
			return strings.Fields(names)
		}
		earlier := failedReleases()
		k.Apply(`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: theirs}, spec: {}}`)
		taken := k.Create(withDRA(module("taken", "a:1"), "theirs"))
		rejected := withPlugin(module("rejected", "b:1"))
		rejected.Spec.DevicePlugin.Container.VolumeMounts = []corev1.VolumeMount{{Name: "undeclared", MountPath: "/x"}}
		k.Create(rejected)
		odd := withPlugin(module("odd", "c:1"))
		args := []string{
			`{{ fail "x" }}`, "\n---\nkind: Secret\n", "  a: [b, #c\n\td", `'"\`,
			"<no value>", "yes", "1e3", "", "é😀\u2028",
		}
		odd.Spec.DevicePlugin.Container.Args = args
		loaded(odd)
		Expect(pods()).To(ConsistOf(HaveField("Spec.Containers", ConsistOf(HaveField("Args", args)))))

		k.Status(taken, Counts(0, 0, 0), notAccepted(v1beta1.ReasonNameTaken, "DeviceClass theirs"))
		k.Status(rejected.Ref(), Counts(0, 0, 0), notAccepted(v1beta1.ReasonAdmissionRefused, "undeclared"))
		loaded(withPlugin(module("later", "d:1")))
		Expect(earlier).To(ContainElements(failedReleases()))
	})
})
