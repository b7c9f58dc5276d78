package credentials_test

import (
	"encoding/base64"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

var _ = Describe("Sealed logins", func() {
	delivery := credentials.Delivery{"a": {Version: "1", Logins: []credentials.Login{{Scope: "r.io", Password: "p"}}}}
	newKey := func() *credentials.Key {
		key, err := credentials.NewKey()
		Expect(err).NotTo(HaveOccurred())
		return key
	}

	It("open with the node's key, and with no other", func() {
		key := newKey()
		sealed, err := credentials.Seal(key.Public(), delivery)
		Expect(err).NotTo(HaveOccurred())
		Expect(key.Open(sealed)).To(Equal(delivery))
		Expect(newKey().Open(sealed)).Error().To(HaveOccurred())
	})

	It("open as they were stored in format v1", func() {
		var key credentials.Key
		Expect(key.UnmarshalText([]byte("K1vNwv/K0QAsjvIF1KrUbUoeYK6e30l5OCoXeYKlIUo="))).To(Succeed())
		const sealed = "v1:O7SLsYIYDNJYiKF/9ZgVdZJhHVHmPwBIbopb+AxzHGDv9ccQNlbubYyNbAUhP8MNCLqE6qSA0wKJ2nX4E8" +
			"G2T1PTEqR8BQXa0Xui6jRv+OIkglmaQpi4B2k3XygzxqysQX4CsXyMjVCUUqnJi0sQvg=="
		Expect(key.Open(sealed)).To(Equal(delivery))
	})

	DescribeTable("are not made for a public key that is",
		func(key string) { Expect(credentials.Seal(key, delivery)).Error().To(HaveOccurred()) },
		Entry("not base64", "?"),
		Entry("too short", "AAAA"),
		Entry("one that anybody could open", base64.StdEncoding.EncodeToString(make([]byte, 32))),
	)
})
