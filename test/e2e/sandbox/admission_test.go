package sandbox_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeclient"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

// tryInvalid creates an invalid Module as a dry run, which fails if the webhook is working.
func tryInvalid() error {
	manifest := `{apiVersion: kmm.sigs.x-k8s.io/v1beta1, kind: Module,
  metadata: {name: invalid, namespace: ` + ns + `}, spec: {selector: {"a b": c}}}`
	_, err := k.Kubectl(ctx, manifest, "create", "--dry-run=server", "-f", "-")
	return err
}

// bypassWebhook lets the spec's namespace store invalid Modules, as an outage of the webhook would.
// It returns a function that makes the webhook apply again.
func bypassWebhook() func() {
	GinkgoHelper()
	set := func(selector string) {
		patch := `[{"op":"add","path":"/webhooks/0/namespaceSelector","value":` + selector + `}]`
		k.Run("patch validatingwebhookconfiguration d8-kernel-modules --type=json --patch " + patch)
	}
	set(`{"matchExpressions":[{"key":"kubernetes.io/metadata.name","operator":"NotIn","values":["` + ns + `"]}]}`)
	Eventually(tryInvalid).Should(Succeed())
	restore := func() {
		set(`{}`)
		Eventually(tryInvalid).ShouldNot(Succeed())
	}
	DeferCleanup(restore)
	return restore
}

var _ = Describe("Admission", func() {
	var node string
	BeforeEach(func() { node = addNode("a") })

	It("refuses an invalid Module, a long name, a large plugin and an added version", func() {
		untagged := module("acme", "untagged")
		Expect(k.TryCreate(untagged)).To(MatchError(ContainSubstring("kernelMappings[0].containerImage")))
		longName := module(strings.Repeat("a", 42-len(ns)), "a:1")
		Expect(k.TryCreate(longName)).To(MatchError(ContainSubstring("42 characters")))
		large := withPlugin(module("acme", "a:1"))
		large.Spec.DevicePlugin.Container.Args = []string{strings.Repeat("x", 40<<10)}
		Expect(k.TryCreate(large)).To(MatchError(ContainSubstring("the limit is 32768")))
		ref := k.Create(module("acme", "a:1"))
		addVersion := func(spec *v1beta1.ModuleSpec) { spec.ModuleLoader.Container.Version = "1" }
		Expect(k.TryEdit(ref, addVersion)).To(MatchError(ContainSubstring("cannot be added")))
	})

	It("lets an invalid Module lose its finalizer", func() {
		ref := loaded(module("acme", "a:1"))
		restore := bypassWebhook()
		k.SetImage(ref, "untagged")
		restore()
		k.Delete(ref)
		k.WaitGone(ref)
	})

	It("refuses to delete a namespace for as long as it holds Modules", func() {
		deleteNamespace := func() error {
			dryRun := metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}
			return k.Core.CoreV1().Namespaces().Delete(ctx, ns, dryRun)
		}
		ref := loaded(module("acme", "a:1"))
		Expect(deleteNamespace()).To(MatchError(ContainSubstring("holds Modules")))
		k.Delete(ref)
		k.WaitGone(ref)
		Expect(deleteNamespace()).To(Succeed())
		Eventually(k.Run).WithArguments("get namespace " + ns + " --show-labels").
			ShouldNot(ContainSubstring("contains-modules"))
	})

	It("leaves a terminating namespace's plugin out of the release", func() {
		other := ns + "-doomed"
		k.Run("create namespace " + other)
		m := withPlugin(module("acme", "a:1"))
		m.Namespace = other
		loaded(m)
		box.Fleet.Kernel(node).Hold("acme", true)
		// The hooks restore the label at once, so the deletion has to come immediately after its removal.
		removeLabel := []byte(`{"metadata":{"labels":{"` + v1beta1.NamespaceLabel + `":null}}}`)
		namespaces := k.Core.CoreV1().Namespaces()
		Eventually(func() error {
			Must(namespaces.Patch(ctx, other, types.MergePatchType, removeLabel, metav1.PatchOptions{}))
			return namespaces.Delete(ctx, other, metav1.DeleteOptions{})
		}).Should(Succeed())
		loaded(withPlugin(module("later", "b:1")))
		box.Fleet.Kernel(node).Hold("acme", false)
		k.WaitGone(m.Ref())
	})

	It("loads nothing where privileged pods are refused, names the label to set, and ignores a pod quota", func() {
		const enforce = "pod-security.kubernetes.io/enforce"
		k.Run("label namespace " + ns + " " + enforce + "=baseline")
		k.Run("create quota none --hard=pods=0 --namespace " + ns)
		ref := k.Create(module("acme", "a:1"))
		k.Status(ref, Counts(0, 0, 0), Condition(
			v1beta1.ConditionReady, metav1.ConditionFalse, v1beta1.ReasonAdmissionRefused, enforce+"=privileged"))
		Expect(history(node)).To(BeEmpty())
		k.Run("label --overwrite namespace " + ns + " " + enforce + "=privileged")
		k.WaitReady(ref, 1)
	})

	It("keeps the last accepted spec while the namespace's admission is down", func() {
		ref := loaded(module("acme", "a:1"))
		k.Apply(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: down}
webhooks:
  - name: down.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ` + ns + `}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
    clientConfig: {service: {namespace: default, name: absent}}`)
		Eventually(func() error {
			_, err := k.Kubectl(ctx, "", "run", "pod", "--image=a", "--dry-run=server", "--namespace", ns)
			return err
		}).ShouldNot(Succeed())
		k.SetImage(ref, "a:2")
		k.Status(ref, Counts(1, 1, 1), admissionUnavailable("down.example.com"))
		Expect(history(node)).To(HaveLen(1))
		k.Run("delete validatingwebhookconfiguration down")
		k.WaitReady(ref, 1)
	})

	It("confines a worker's token to its own node's status and to one Secret", func() {
		other := addNode("b")
		k.WaitReady(k.Create(module("acme", "a:1")), 2)
		config := workerConfig(node)
		client := Must(kubeclient.New(config))
		patch := func(name string, subresources ...string) error {
			body := []byte(`{"status": {"bootId": "forged"}}`)
			dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
			_, err := client.Configs.Patch(ctx, name, types.MergePatchType, body, dryRun, subresources...)
			return err
		}
		Expect(patch(node, "status")).To(Succeed())
		Eventually(patch).WithArguments(other, "status").Should(MatchError(ContainSubstring("only on its own node")))
		Expect(patch(node)).To(MatchError(apierrors.IsForbidden, "IsForbidden"))

		secrets := Must(kubernetes.NewForConfig(config)).CoreV1().Secrets
		forbidden := func(_ any, err error) bool { return apierrors.IsForbidden(err) }
		Expect(forbidden(secrets(v1beta1.Namespace).Get(ctx, "pull-secrets", metav1.GetOptions{}))).To(BeFalse())
		Expect(forbidden(secrets(v1beta1.Namespace).Get(ctx, "webhook-tls", metav1.GetOptions{}))).To(BeTrue())
		Expect(forbidden(secrets(ns).Get(ctx, "pull-secrets", metav1.GetOptions{}))).To(BeTrue())
		Expect(forbidden(secrets(corev1.NamespaceAll).List(ctx, metav1.ListOptions{}))).To(BeTrue())
	})

	It("gives a namespace's admin no right to create Modules", func() {
		k.Run("create rolebinding admin --clusterrole=admin --user=someone --namespace " + ns)
		can := func(resource string) string {
			answer, _ := k.Kubectl(ctx, "", "auth", "can-i", "create", resource, "--as=someone", "--namespace", ns)
			return strings.TrimSpace(answer)
		}
		Eventually(can).WithArguments("pods").Should(Equal("yes"))
		Expect(can("modules.kmm.sigs.x-k8s.io")).To(Equal("no"))
	})
})
