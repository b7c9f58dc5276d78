package sandbox_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/worker/apiclient"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

var _ = Describe("Registry settings", func() {
	It("give workers a Module's own logins for its own registries, until it is gone", func() {
		node := addNode("a")
		k.Apply(`apiVersion: v1
kind: Secret
metadata: {name: two, namespace: ` + ns + `}
stringData:
  .dockerconfigjson: |
    {"auths": {"r.io": {"username": "account", "password": "p"}, "unrelated.io": {"username": "u", "password": "p"}}}`)
		k.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: loader, namespace: ` + ns + `},
  imagePullSecrets: [{name: two}, {name: absent}]}`)
		const login = "--docker-server=r.io --docker-username=module --docker-password=p"
		k.Run("create secret docker-registry one " + login + " --namespace " + ns)
		m := module("acme", "r.io/acme:1")
		m.Spec.ImageRepoSecret = &corev1.LocalObjectReference{Name: "one"}
		m.Spec.ModuleLoader.ServiceAccountName = "loader"
		loaded(m)

		api, key := Must(apiclient.New(k.Config(cluster.Admin))), k.NMC(node).Spec.Modules[0].PullSecret
		Expect(api.Credentials(ctx, key)).To(Equal(credentials.Set{
			Logins: []credentials.Login{
				{Scope: "r.io", Username: "module", Password: "p"},
				{Scope: "r.io", Username: "account", Password: "p"},
			},
			Problems: []string{"pull secret " + ns + "/absent does not exist"},
		}))
		k.Delete(m.Ref())
		Eventually(api.Credentials).WithArguments(ctx, key).Should(BeZero())
	})

	It("reach the worker's pod", func() {
		noProxy := "a.invalid,b.invalid"
		if release.Engine != "" {
			noProxy += ",127.0.0.1,169.254.169.254,registry.d8-system.svc,cluster.local"
			noProxy += "," + cluster.PodCIDR + "," + k.ServiceCIDR
		}
		configure(`{proxy: {httpsProxy: "http://proxy.invalid:3128", noProxy: [a.invalid, b.invalid]},
  ecr: {roleARN: "arn:aws:iam::111122223333:role/pull"}, worker: {imageArchiveDirectory: /var/lib/kmod-images}}`)
		Eventually(workerEnv).Should(And(
			HaveKeyWithValue("HTTPS_PROXY", "http://proxy.invalid:3128"),
			HaveKeyWithValue("NO_PROXY", noProxy),
			HaveKeyWithValue("AWS_ROLE_ARN", HaveSuffix("role/pull")),
			HaveKeyWithValue("AWS_EC2_METADATA_DISABLED", "true"),
			HaveKey("ARCHIVE_DIR"),
		))
		Expect(workerPod().Volumes).To(ContainElement(HaveField("Name", "aws")))
	})
})
