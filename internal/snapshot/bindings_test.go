package snapshot_test

import (
	"context"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/deckhouse/module-sdk/pkg/jq"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/snapshot"
)

func filter(binding pkg.KubernetesConfig, object string) string {
	GinkgoHelper()
	query, err := jq.NewQuery(binding.JqFilter)
	Expect(err).NotTo(HaveOccurred())
	result, err := query.FilterStringObject(context.Background(), object)
	Expect(err).NotTo(HaveOccurred())
	return result.String()
}

var _ = Describe("The filters", func() {
	DescribeTable("do not fail on",
		func(object string) {
			for _, binding := range []pkg.KubernetesConfig{snapshot.ModuleSpecs, snapshot.Modules, snapshot.Revisions, snapshot.Nodes, snapshot.Configs,
				snapshot.Namespaces, snapshot.PluginPods, snapshot.KMMDeployments, snapshot.Workload("Deployment", "webhook")} {
				Expect(filter(binding, object)).To(ContainSubstring(`"name":"a"`))
			}
		},
		Entry("an object with a name alone", `{"metadata": {"name": "a"}}`),
		Entry("an annotation that is not JSON", `{"metadata": {"name": "a", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{"}}}`),
	)

	It("hide a node's heartbeat, cordon and pressure", func() {
		const metadata = `"metadata": {"name": "a", "annotations": {"other": "`
		Expect(filter(snapshot.Nodes, `{`+metadata+`1"}, "resourceVersion": "1"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)).
			To(Equal(filter(snapshot.Nodes, `{`+metadata+`2"}, "resourceVersion": "2"},
				"spec": {"unschedulable": true, "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]},
				"status": {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "now"}, {"type": "DiskPressure", "status": "True"}]}}`)))
	})
})
