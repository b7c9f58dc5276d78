package dist_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// render returns the bundle's manifests for the given values of the module, and the given global values.
// It applies the schema's defaults, but does not validate the values.
func render(moduleValues, globals string) string {
	GinkgoHelper()
	module := filepath.Join(release.ModulesDir, settings.ModuleName)
	config, internal, err := utils.ReadOpenAPIFiles(filepath.Join(module, "openapi"))
	Expect(err).NotTo(HaveOccurred())
	own := Must(utils.NewValuesFromBytes([]byte(moduleValues)))
	validation.ApplyDefaults(own, Must(validation.NewSchemaStorage(config, internal)).Schemas[validation.ValuesSchema])

	files := GinkgoT().TempDir()
	Expect(cluster.WriteFiles(files, map[string]string{
		"release.yaml": Must(release.Values()),
		"hooks.yaml":   `kernelModules: {internal: {plugins: [], certificate: {crt: a, key: b, ca: c}}}`,
		"given.yaml":   utils.Values{settings.ValuesKey: own}.DebugString(),
		"globals.yaml": "global: {" + globals + "}",
	})).To(Succeed())
	Must(values.ReadFile(filepath.Join(files, "given.yaml"))) // An error here would make every hook fail.
	return Must(Output(files, nil, tool("helm"), "template", module,
		"-f", "release.yaml", "-f", "hooks.yaml", "-f", "given.yaml", "-f", "globals.yaml"))
}

// objectOf returns the manifest of the first object of a kind.
func objectOf(kind, manifests string) string {
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			return document
		}
	}
	return ""
}

var _ = Describe("The settings", func() {
	ca, _ := fixture.Certificate(time.Now())
	const awkward = `"\x7f\x85\u2028\ufeff\uffff\e\t\r\n---\n# {{ . }} $(A) \"'\\"`
	caThenAwkward := strings.TrimSuffix(fixture.JSON(ca), `"`) + awkward[1:]

	DescribeTable("give only objects that the API server takes, with",
		func(given string) {
			// The API server validates an object before it finds that the name is taken.
			output, _ := k.Kubectl(ctx, render(given, "deckhouseVersion: v1"), "create", "--dry-run=server", "-f", "-")
			answers := strings.Split(strings.TrimSpace(output), "\n")
			Expect(answers).To(ContainElement(HaveSuffix(`daemonsets.apps "worker" already exists`)))
			Expect(answers).To(HaveEach(Or(
				HaveSuffix("already exists"),
				HaveSuffix("created (server dry run)"),
				HavePrefix("Warning:"),
			)))
		},
		Entry("none", `{}`),
		Entry("control characters",
			fmt.Sprintf(`{trustedCA: %s, proxy: {httpProxy: %[2]s, noProxy: [%[2]s, ""]}}`, caThenAwkward, awkward)),
		Entry("labels that look like other types",
			`{worker: {nodeSelector: {"true": "null", "1": "1e3"}}, monitoring: {labels: {app: "no", heritage: ""}}}`),
		Entry("empty maps", `{proxy: {}, ecr: {}, monitoring: {labels: {}},
  worker: {nodeSelector: {}, resources: {requests: {}, limits: {}}}}`),
		Entry("only a small limit", `{worker: {resources: {limits: {cpu: 0, memory: 1Mi}}}}`),
		Entry("extreme numbers", `{worker: {resources: {
  requests: {cpu: 1e-300, memory: "99999999999999999999999999999Ti"}, limits: {cpu: 1e300}}}}`),
		Entry("a request just above its limit",
			`{worker: {resources: {requests: {memory: "9007199254740993"}, limits: {memory: "9007199254740992"}}}}`),
		Entry("every architecture and role",
			`{architectures: [amd64, arm64, ppc64le, s390x, riscv64], role: Spoke, managementState: Unmanaged}`),
		Entry("one directory for everything", `{worker: {firmwareDirectory: /etc, imageArchiveDirectory: /etc}}`),
	)

	It("that bypassed the schema have a request lowered to its limit, but only if it is above it", func() {
		const given = `{worker: {resources: {requests: {cpu: 900m, memory: 1.5Gi}, limits: {cpu: 1, memory: 1535Mi}}}}`
		workers := fixture.FromYAML[appsv1.DaemonSet](objectOf("DaemonSet", render(given, "")))
		requests := workers.Spec.Template.Spec.Containers[0].Resources.Requests
		Expect([]string{requests.Cpu().String(), requests.Memory().String()}).To(Equal([]string{"900m", "1535Mi"}))
	})

	It("are refused by the schema if a request is above its limit, so that Deckhouse's queue is not blocked", func() {
		configure := func(given string) {
			k.Apply(`{apiVersion: deckhouse.io/v1alpha1, kind: ModuleConfig, metadata: {name: kernel-modules},
  spec: {enabled: true, version: 1, settings: ` + given + `}}`)
		}
		limit := func() string {
			worker := Must(k.Core.AppsV1().DaemonSets(v1beta1.Namespace).Get(ctx, "worker", metav1.GetOptions{}))
			return worker.Spec.Template.Spec.Containers[0].Resources.Limits.Memory().String()
		}
		DeferCleanup(func() {
			configure(`{}`)
			Eventually(limit).Should(Equal("0"))
		})
		configure(`{worker: {resources: {requests: {memory: 1Gi}, limits: {memory: 512Mi}}}}`)
		Eventually(k.Run).WithArguments("get moduleconfig kernel-modules -o jsonpath={.status.message}").
			Should(ContainSubstring("worker.resources has a request that is above its limit"))

		m := fixture.Module("default", "plugged", "a:1", fixture.Selector{})
		m.Spec.DevicePlugin = fixture.FromYAML[v1beta1.DevicePluginSpec](`container: {image: "plugin:1"}`)
		k.WaitReady(k.Create(m), 2) // The plugin needs a run of Helm.
		k.Delete(m.Ref())
		k.WaitGone(m.Ref())
		Expect(limit()).To(Equal("0"))

		configure(`{worker: {resources: {requests: {memory: 512Mi}, limits: {memory: 0.5Gi}}}}`)
		Eventually(limit).Should(Equal("512Mi"))
	})
})

var _ = Describe("The templates", func() {
	It("use the node's API proxy and CAs only where Deckhouse has set up the nodes", func() {
		deckhouseOnly := Or(ContainSubstring("6445"), ContainSubstring("/opt/deckhouse"))
		managed := objectOf("DaemonSet", render(`{}`, "deckhouseVersion: v1"))
		Expect(managed).To(And(ContainSubstring("hostNetwork"), Not(deckhouseOnly)))
		setUpByDeckhouse := objectOf("DaemonSet", render(`{}`, "clusterConfiguration: {clusterType: Cloud}"))
		Expect(setUpByDeckhouse).To(And(ContainSubstring(`"6445"`), ContainSubstring("/opt/deckhouse")))
	})

	It("give the alerts and the dashboard to Deckhouse's observability module while that is enabled", func() {
		const served = `internal: {served: [prometheusrules.monitoring.coreos.com,
  clusterobservabilitymetricsrulesgroups.observability.deckhouse.io,
  clusterobservabilitydashboards.observability.deckhouse.io]}`
		with, without := render(served, "enabledModules: [observability]"), render(served, "enabledModules: []")
		alerts := objectOf("ClusterObservabilityMetricsRulesGroup", with)
		Expect(alerts).To(ContainSubstring(`spec: {"rules":[{"alert":"KernelModuleUnavailable"`))
		Expect(objectOf("ClusterObservabilityDashboard", with)).To(ContainSubstring("kmm_module_nodes"))
		Expect(objectOf("PrometheusRule", with)).To(BeEmpty())
		Expect(objectOf("PrometheusRule", without)).To(ContainSubstring("KernelModuleUnavailable"))
		Expect(without).NotTo(ContainSubstring("kind: ClusterObservability"))
	})
})
