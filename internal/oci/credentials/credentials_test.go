package credentials_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

func read(key, content string) ([]credentials.Login, error) {
	return credentials.FromSecret(&corev1.Secret{Data: map[string][]byte{key: []byte(content)}})
}

var _ = Describe("A pull secret", func() {
	It("is read in both formats, the most specific login first", func() {
		const auths = `{
			"r.io": {"username": "u", "password": "p"},
			"r.io/team": {"auth": "dDpwOnE="},
			"https://index.docker.io/v1/": {"identitytoken": "i"}}`
		expected := []credentials.Login{
			{Scope: "r.io/team", Username: "t", Password: "p:q"},
			{Scope: "r.io", Username: "u", Password: "p"},
			{Scope: "docker.io", IdentityToken: "i"},
		}
		Expect(read(".dockerconfigjson", `{"auths": `+auths+`}`)).To(Equal(expected))
		Expect(read(".dockercfg", auths)).To(Equal(expected))
	})

	It("is not quoted when it is malformed", func() {
		Expect(read(".dockerconfigjson", `hunter2`)).Error().To(MatchError("it does not hold a Docker config file"))
	})

	It("serves a path only up to a slash", func() {
		login := credentials.Login{Scope: "r.io/team"}
		Expect(login.Serves("r.io", "team/m")).To(BeTrue())
		Expect(login.Serves("r.io", "teammate/m")).To(BeFalse())
	})
})
