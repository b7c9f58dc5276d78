package dist_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/certificate"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

var _ = Describe("Monitoring", func() {
	It("has alerts that fire when they should, and a dashboard whose queries parse", func() {
		alertTests := checkout.Path("test", "e2e", "dist", "testdata", "rules_test.yaml")
		Must(Output(dir, nil, tool("promtool"), "test", "rules", alertTests))

		var dashboard struct {
			Panels []struct{ Targets []struct{ Expr string } }
		}
		Expect(json.Unmarshal([]byte(read("monitoring", "dashboard.json")), &dashboard)).To(Succeed())
		Expect(dashboard.Panels).NotTo(BeEmpty())
		rules := "groups:\n- name: dashboard\n  rules:\n"
		grafanaVariable := regexp.MustCompile(`\$__\w+`)
		for _, panel := range dashboard.Panels {
			for _, target := range panel.Targets {
				query := grafanaVariable.ReplaceAllString(target.Expr, "5m")
				rules += fmt.Sprintf("  - {record: query, expr: %q}\n", query)
			}
		}
		files := GinkgoT().TempDir()
		Expect(cluster.WriteFiles(files, map[string]string{"rules.yaml": rules})).To(Succeed())
		Must(Output(files, nil, tool("promtool"), "check", "rules", "rules.yaml"))
	})

	It("renders a ServiceMonitor once that kind exists, and serves the current series only for its token", func() {
		k.DefineKind("servicemonitors.monitoring.coreos.com", "v1", "ServiceMonitor", "Namespaced")
		k.DefineKind("prometheusrules.monitoring.coreos.com", "v1", "PrometheusRule", "Namespaced")
		in := func(args string) string { return k.Run(args + " --namespace " + v1beta1.Namespace) }
		Eventually(in).WithArguments("get servicemonitors,prometheusrules -o yaml").
			Should(And(ContainSubstring("scraper-token"), ContainSubstring("KernelModuleRolloutHalted")))
		secret := func(name string) map[string][]byte {
			found, _ := k.Core.CoreV1().Secrets(v1beta1.Namespace).Get(ctx, name, metav1.GetOptions{})
			return found.Data
		}
		Eventually(secret).WithArguments("scraper-token").Should(HaveKey("token"))
		token, pair := string(secret("scraper-token")["token"]), secret(certificate.SecretName)

		own, address := strings.TrimSpace(in("create token metrics")), "127.0.0.1:"+Must(cluster.FreePort())
		Expect(cluster.WriteFiles(filepath.Join(k.Dir, "exporter"), map[string]string{
			"kubeconfig": string(Must(k.KubeconfigFor(own))),
			"tls.crt":    string(pair["tls.crt"]),
			"tls.key":    string(pair["tls.key"]),
		})).To(Succeed())
		exporter := Must(cluster.Start(k.Dir, nil, filepath.Join(dir, "bin", "linux-amd64", "exporter"),
			"--listen", address, "--cert-dir", "exporter", "--kubeconfig", "exporter/kubeconfig"))
		DeferCleanup(exporter.Stop)
		Expect(exporter.WaitFor(ctx, "the exporter", time.Minute, cluster.Listens(address))).To(Succeed())
		client := &http.Client{Transport: &http.Transport{TLSClientConfig: Must(rest.TLSConfigFor(&rest.Config{
			TLSClientConfig: rest.TLSClientConfig{CAData: pair["ca.crt"], ServerName: certificate.MetricsDNSName},
		}))}}
		scrape := func(token string) string {
			request := Must(http.NewRequest(http.MethodGet, "https://"+address+"/metrics", nil))
			request.Header.Set("Authorization", "Bearer "+token)
			response, err := client.Do(request)
			Expect(err).NotTo(HaveOccurred())
			defer response.Body.Close()
			return string(Must(io.ReadAll(response.Body)))
		}
		Expect(scrape("")).To(Equal("Unauthorized\n"))
		Expect(scrape("wrong")).To(Equal("Unauthorized\n"))
		Expect(scrape(own)).To(Equal("Forbidden\n"))

		ref := k.Create(fixture.Module("default", "watched", "a:1", fixture.Selector{}))
		k.WaitReady(ref, 2)
		k.SetImage(ref, "missing:2")
		series := func(name, labels string, value int) OmegaMatcher {
			return ContainSubstring("%s{module=\"watched\",namespace=\"default\"%s} %d\n", name, labels, value)
		}
		Eventually(scrape).WithArguments(token).Should(And(
			ContainSubstring("kmm_module_num 1\n"),
			series("kmm_module_nodes", `,state="available"`, 2),
			series("kmm_module_nodes", `,state="updated"`, 0),
			series("kmm_module_nodes_not_ready", `,reason="ImagePullFailed"`, 2),
			series("kmm_failures_total", `,reason="ImagePullFailed"`, 2),
			series("kmm_load_duration_seconds_count", "", 2),
			series("kmm_pull_duration_seconds_count", "", 2),
			series("kmm_drift_total", "", 0),
		))
		Expect(box.Fleet.Kernel("node-0").Remove("watched")).To(Succeed())
		Eventually(scrape).WithArguments(token).Should(series("kmm_drift_total", "", 1))

		k.Apply(PolicyManifest("p", "{deny: [builtin]}"))
		Eventually(scrape).WithArguments(token).Should(And(
			ContainSubstring(`kmm_policy_enforced{mode="Enforce",policy="p"} 0`),
			ContainSubstring(`kmm_policy_nodes{policy="p",state="selected"} 2`),
			ContainSubstring(`kmm_policy_nodes_not_compliant{policy="p",reason="BuiltIn"} 2`),
		))
		k.Run("delete kmp p")

		k.Delete(ref)
		k.WaitGone(ref)
		noModules := And(ContainSubstring("kmm_module_num 0\n"), Not(ContainSubstring("watched")))
		Eventually(scrape).WithArguments(token).Should(noModules)
	})
})
