package accept_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/decide/revision"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

func stored(name string, age time.Duration, spec string) *accept.Module {
	return &accept.Module{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         "drv",
			Name:              name,
			UID:               "uid",
			Generation:        2,
			CreationTimestamp: metav1.NewTime(time.Unix(1e9, 0).Add(-age)),
		},
		Spec: json.RawMessage(spec),
	}
}

func selecting(other string) string {
	return `{"selector": {"kmm.node.kubernetes.io/drv.` + other + `.ready": ""}}`
}

func beRefused(reason, message string) OmegaMatcher {
	return And(HaveField("Reason", reason), HaveField("Message", ContainSubstring(message)))
}

var _ = Describe("Evaluating Modules", func() {
	It("refuses a spec that the Go types cannot hold, and accepts its neighbour", func() {
		odd := stored("odd", time.Hour, `{"selector": {}, "imageRebuildTriggerGeneration": 1e30}`)
		Expect(accept.Evaluate([]*accept.Module{odd, stored("fine", 0, `{"selector": {}}`)}, nil)).To(HaveExactElements(
			beRefused(v1beta1.ReasonInvalidSpec, "imageRebuildTriggerGeneration"),
			HaveField("Reason", v1beta1.ReasonValid),
		))
	})

	It("does not let a Module that admission refuses hold a DeviceClass's name", func() {
		const spec = `{"selector": {},
			"dra": {"driverName": "d.io", "container": {"image": "a:1"}, "deviceClasses": [{"name": "c"}]}}`
		refused := stored("refused", time.Hour, spec)
		modules := []*accept.Module{refused, stored("later", 0, spec)}
		Expect(accept.Evaluate(modules, nil)[1].Reason).To(Equal(v1beta1.ReasonNameTaken))
		refused.Status.Conditions = []metav1.Condition{{
			Type: v1beta1.ConditionAccepted, Reason: v1beta1.ReasonAdmissionRefused, ObservedGeneration: 2,
		}}
		Expect(accept.Evaluate(modules, nil)[1].Reason).To(Equal(v1beta1.ReasonValid))
	})

	It("refuses only the Module that closes a cycle", func() {
		modules := []*accept.Module{
			stored("c", 0, selecting("a")),
			stored("a", 2*time.Hour, selecting("b")),
			stored("b", time.Hour, selecting("c")),
		}
		Expect(accept.Evaluate(modules, nil)).To(HaveExactElements(
			HaveField("Reason", v1beta1.ReasonValid), HaveField("Reason", v1beta1.ReasonValid),
			beRefused(v1beta1.ReasonDependencyCycle, "drv/c -> drv/a -> drv/b -> drv/c"),
		))
	})
})

var _ = Describe("The spec in force", func() {
	var module *accept.Module
	var last *appsv1.ControllerRevision
	inForce := func() *v1beta1.ModuleSpec {
		return accept.InForce([]*accept.Module{module}, []*appsv1.ControllerRevision{last})[0].Spec
	}
	good := &fixture.Module("drv", "a", "a:1", fixture.Selector{}).Spec

	BeforeEach(func() {
		module = stored("a", 0, `{"selector": {"not evaluated": "yet"}}`)
		var err error
		last, err = revision.New(&module.ObjectMeta, good)
		Expect(err).NotTo(HaveOccurred())
		module.Status.CurrentRevision = last.Name
	})

	It("is the last revision's until an edit is accepted", func() {
		Expect(inForce()).To(Equal(good))
	})

	It("is unknown if someone has replaced the revision's content", func() {
		last.Data.Raw = []byte(strings.Replace(string(last.Data.Raw), "a:1", "other:1", 1))
		Expect(inForce()).To(BeNil())
	})

	It("can be read from a revision of format 1", func() {
		data, err := os.ReadFile("testdata/revision-format-1.yaml")
		Expect(err).NotTo(HaveOccurred())
		last = fixture.FromYAML[appsv1.ControllerRevision](string(data))
		module.Status.CurrentRevision = last.Name
		Expect(inForce()).To(Equal(good))
	})
})

var _ = DescribeTable("Past a limit, the oldest Modules are accepted, and the rest are refused clearly",
	func(count int, spec func() string, message string) {
		var modules []*accept.Module
		for i := range count {
			modules = append(modules, stored(fmt.Sprint("m", i), -time.Duration(i)*time.Second, spec()))
		}
		results := accept.Evaluate(modules, nil)
		Expect(results[0].Reason).To(Equal(v1beta1.ReasonValid))
		Expect(results[count-1]).To(beRefused(v1beta1.ReasonLimitExceeded, message))
	},
	Entry("by their number", 257, func() string {
		return `{"selector": {}, "devicePlugin": {"container": {"image": "a:1"}}}`
	}, "256 Modules"),
	Entry("by the size of a node's config", 20, func() string {
		modprobe := `{"moduleName": "a", "parameters": ["` + rand.String(7000) + `"]}`
		return `{"selector": {}, "moduleLoader": {"container": {"modprobe": ` + modprobe + `}}}`
	}, "128 KiB"),
	Entry("by the size of the release", 20, func() string {
		container := `{"image": "a:1", "args": ["` + rand.String(30000) + `"]}`
		return `{"selector": {}, "devicePlugin": {"container": ` + container + `}}`
	}, "Helm release"),
)
