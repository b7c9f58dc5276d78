package bench_test

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

// BenchmarkPolicy times from applying a KernelModulePolicy until its status says that 1,000 nodes comply.
// It then counts the writes of the next minute.
func BenchmarkPolicy(b *testing.B) {
	f := startFleet(b, 1000)
	before, explain, explainTime := f.writes(), f.explainWrites(b), f.explainTime(b)
	started := time.Now()
	f.Apply(kit.PolicyManifest("baseline", "{deny: [algif_aead], load: [{name: br_netfilter}, "+
		"{name: nf_conntrack, parameters: [hashsize=131072]}, {name: nvme_tcp, optional: true}]}"))
	Eventually(func() (int, error) {
		var policy v1alpha1.KernelModulePolicy
		err := f.Get(ctx, v1alpha1.Path+"/baseline", &policy)
		return int(policy.Status.CompliantNodes), err
	}).WithPolling(100 * time.Millisecond).Should(Equal(f.nodes))
	took, written := time.Since(started), f.writes()
	explainTime()
	time.Sleep(time.Minute)
	b.ReportMetric((written-before)/float64(f.nodes), "writes/node")
	b.ReportMetric(f.writes()-written, "writes-at-rest")
	explain()
	floor := f.policyFloor()
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(floor.Seconds(), "s-floor")
	b.ReportMetric(took.Seconds()/floor.Seconds(), "x-floor")
	b.ReportMetric(0, "ns/op")
}

// policyFloor is floor for a policy, which costs a node only the two writes of its NodeModulesConfig.
func (f *fleet) policyFloor() time.Duration {
	configs := kit.Must(f.Configs.List(ctx, metav1.ListOptions{})).Items
	f.StopOperator()
	f.stopNodes()
	f.rest()
	started := time.Now()
	kube.InParallel(configs, func(stored v1beta1.NodeModulesConfig) { f.writeCopy(&stored) })
	return time.Since(started)
}

// writeCopy creates a copy of a NodeModulesConfig, writes its status, and returns its name.
func (f *fleet) writeCopy(stored *v1beta1.NodeModulesConfig) string {
	name := stored.Name + "-floor"
	config := &v1beta1.NodeModulesConfig{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: stored.OwnerReferences},
		Spec:       stored.Spec,
	}
	// This field manager keeps the request from the webhook, as the hooks' does.
	create := f.KMM.Post().Resource(kube.NodeModulesConfigs).Param("fieldManager", "kernel-modules-hooks")
	Expect(kube.Write(ctx, create.Body(config))).To(Succeed())
	status := kube.Patch{}.Set("/status", stored.Status).JSON()
	patch := f.KMM.Patch(types.JSONPatchType).Resource(kube.NodeModulesConfigs).Name(name).SubResource("status")
	Expect(kube.Write(ctx, patch.Body(status))).To(Succeed())
	return name
}
