package modules

import (
	"bytes"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

var _ = DescribeTable("A Module's logins are kept only for its own registries",
	func(image, scope string, kept bool) {
		isKept := len(loginsFor([]string{image}, []credentials.Login{{Scope: scope}})) == 1
		Expect(isKept).To(Equal(kept))
	},
	Entry(nil, "r.io/m:$KERNEL_VERSION", "r.io", true),
	Entry(nil, "r.io/m:1", "other.io", false),
	Entry(nil, "r.io:5000/m:1", "r.io", false),
	Entry(nil, "eu.r.io/m:1", "*.r.io/m", true),
	Entry(nil, "a.eu.r.io/m:1", "*.r.io", false),
	Entry(nil, "acme/m:1", "docker.io", true),
	Entry(nil, "m:1", "docker.io", true),
	Entry(nil, "$MOD_NAMESPACE.r.io/m:1", "other.io", true),
)

var _ = Describe("The workers' Secret", func() {
	copyOf := func(key string, size int) *pullSecretCopy {
		return &pullSecretCopy{key: key, data: bytes.Repeat([]byte("x"), size)}
	}

	It("has no key for a Module that needs no login", func() {
		Expect(withinLimits([]*pullSecretCopy{copyOf("a", 0)})).To(BeEmpty())
	})

	It("loses the logins that an earlier release has stored in it, and changes their version only with them", func() {
		released := &copies{shared: map[string][]byte{"a": []byte(`{"logins":[{"scope":"r.io","password":"one"}]}`)}}
		first := released.split(map[string][]byte{"a": released.join("a")})
		Expect(first.shared["a"]).To(MatchJSON(`{"loginsVersion": "` + first.versions["a"] + `"}`))
		Expect(first.join("a")).To(MatchJSON(released.shared["a"]))
		Expect(first.split(map[string][]byte{"a": first.join("a")})).To(Equal(first))

		changed := first.split(map[string][]byte{"a": bytes.Replace(first.join("a"), []byte("one"), []byte("two"), 1)})
		Expect(changed.versions["a"]).NotTo(BeElementOf("", first.versions["a"]))
	})

	It("says so instead of holding logins that are too large, and keeps those of other Modules", func() {
		data := withinLimits([]*pullSecretCopy{copyOf("large", maxModuleCredentials+1), copyOf("small", 10)})
		Expect(string(data["large"])).To(ContainSubstring("too large"))
		Expect(data["small"]).To(HaveLen(10))
	})

	It("leaves out the newest Modules when it is full", func() {
		var copies []*pullSecretCopy
		for i := range 29 {
			copies = append(copies, copyOf(fmt.Sprint(i), maxModuleCredentials))
		}
		data := withinLimits(copies)
		Expect(data["27"]).To(HaveLen(maxModuleCredentials))
		Expect(string(data["28"])).To(ContainSubstring("too large"))
	})
})
