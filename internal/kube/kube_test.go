package kube_test

import (
	"errors"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kernelmodules/kernel-modules/internal/kube"
)

var _ = Describe("A JSON patch", func() {
	apply := func(patch kube.Patch) ([]byte, error) {
		decoded, err := jsonpatch.DecodePatch(patch.JSON())
		Expect(err).NotTo(HaveOccurred())
		return decoded.Apply([]byte(`{"map": {"a/b~c": "1"}, "list": [1, 2]}`))
	}
	key := kube.Key("/map", "a/b~c")

	DescribeTable("changes a document",
		func(patch kube.Patch, result string) { Expect(apply(patch)).To(MatchJSON(result)) },
		Entry("sets a key that needs escaping", kube.Patch{}.Set(key, ""), `{"map": {"a/b~c": ""}, "list": [1, 2]}`),
		Entry("removes it after a test", kube.Patch{}.Test(key, "1").Remove(key), `{"map": {}, "list": [1, 2]}`),
		Entry("replaces an item", kube.Patch{}.Replace(kube.Index("/list", 1), 3),
			`{"map": {"a/b~c": "1"}, "list": [1, 3]}`),
		Entry("tests that a key is absent", kube.Patch{}.Test("/map/other", nil).Remove("/map"), `{"list": [1, 2]}`),
	)

	DescribeTable("fails if a test expects",
		func(value any) { Expect(apply(kube.Patch{}.Test(key, value))).Error().To(HaveOccurred()) },
		Entry("another value", "2"),
		Entry("no value", nil),
	)
})

var _ = DescribeTable("An error only means that an object has changed",
	func(err error, stale bool) { Expect(kube.IsStale(err)).To(Equal(stale)) },
	Entry("a conflict", apierrors.NewConflict(schema.GroupResource{}, "a", nil), true),
	Entry("already exists", apierrors.NewAlreadyExists(schema.GroupResource{}, "a"), true),
	Entry("not found", apierrors.NewNotFound(schema.GroupResource{}, "a"), true),
	Entry("but not forbidden", apierrors.NewForbidden(schema.GroupResource{}, "a", nil), false),
	Entry("and not a success", nil, false),
)

var _ = It("TryInParallel makes every call, and returns every error", func() {
	first, second := errors.New("first"), errors.New("second")
	var calls atomic.Int32
	err := kube.TryInParallel([]error{first, nil, second}, func(err error) error {
		calls.Add(1)
		return err
	})
	Expect(err).To(And(MatchError(first), MatchError(second)))
	Expect(calls.Load()).To(BeEquivalentTo(3))
})
