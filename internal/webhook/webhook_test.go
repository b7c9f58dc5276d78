package webhook_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/internal/webhook"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// The parts of the objects in the requests, as YAML.
const (
	plain       = `{selector: {}, moduleLoader: {container: {modprobe: {moduleName: m}}}}`
	versioned   = `{selector: {}, moduleLoader: {container: {modprobe: {moduleName: m}, version: v1}}}`
	narrowed    = `{selector: {gpu: ""}, moduleLoader: {container: {modprobe: {moduleName: m}}}}`
	withoutName = `{selector: {}, moduleLoader: {container: {modprobe: {}}}}`
	withDRA     = `{selector: {}, dra: {driverName: gpu.example.com, container: {image: "plugin:1"}}}`
	refused     = `, status: {conditions: [{type: Accepted, status: "False"}]}`
)

var (
	nodeLists     int
	nodeListError error
)

var _ = BeforeEach(func() { nodeLists, nodeListError = 0, nil })

// hook is the webhook of a cluster without DRA, in which only the namespace "drivers" has Modules.
// Its three nodes have the ready label of the Module in the requests.
var hook = &webhook.Webhook{
	ServesDRA: func(context.Context) bool { return false },
	Policies:  func(context.Context) ([]*v1alpha1.KernelModulePolicy, error) { return nil, nil },
	EachNode: func(_ context.Context, visit func(*corev1.Node)) error {
		for range 3 {
			visit(fixture.FromYAML[corev1.Node](`metadata: {labels: {kmm.node.kubernetes.io/default.m.ready: ""}}`))
		}
		nodeLists++
		return nodeListError
	},
	ModulesIn: func(_ context.Context, namespace string) ([]string, error) {
		switch namespace {
		case "drivers":
			return []string{"gpu", "nic"}, nil
		case "unreadable":
			return nil, errors.New("the API server is down")
		}
		return nil, nil
	},
}

func post(body string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	hook.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/validate", strings.NewReader(body)))
	return recorder
}

// review sends an AdmissionRequest with these fields, and returns the response.
func review(fields string) *admissionv1.AdmissionResponse {
	GinkgoHelper()
	request := fixture.FromYAML[admissionv1.AdmissionReview](`{request: {uid: abc, ` + fields + `}}`)
	recorder := post(fixture.JSON(request))
	Expect(recorder.Code).To(Equal(http.StatusOK))
	response := fixture.FromYAML[admissionv1.AdmissionReview](recorder.Body.String()).Response
	Expect(response.UID).To(BeEquivalentTo("abc"))
	return response
}

func object(spec string) string {
	return `{metadata: {namespace: default, name: m}, spec: ` + spec + `}`
}

func create(kind, spec string) string {
	return `kind: {kind: ` + kind + `}, operation: CREATE, object: ` + object(spec)
}

func update(kind, oldSpec, spec string) string {
	return `kind: {kind: ` + kind + `}, operation: UPDATE, object: ` + object(spec) + `, oldObject: ` + object(oldSpec)
}

func deleteNamespace(name string) string {
	return `kind: {kind: Namespace}, operation: DELETE, name: ` + name
}

func forHub(moduleSpec string) string {
	return `{spokeNamespace: default, selector: {}, moduleSpec: ` + moduleSpec + `}`
}

var _ = Describe("The webhook", func() {
	const module, hubModule = "Module", "ManagedClusterModule"

	DescribeTable("allows",
		func(request string) {
			response := review(request)
			Expect(response.Result).To(BeNil())
			Expect(response.Allowed).To(BeTrue())
		},
		Entry("a valid Module", create(module, plain)),
		Entry("an edit back from a spec that the hooks refused", update(module, versioned+refused, plain)),
		Entry("an edit of a spec that cannot be decoded", update(module, `{selector: 1}`, plain)),
		Entry("an update that leaves an invalid spec as it is", update(module, withoutName, withoutName)),
		Entry("such an update on a hub", update(hubModule, forHub(withoutName), forHub(withoutName))),
		Entry("a valid ManagedClusterModule", create(hubModule, forHub(plain))),
		Entry("an edit back from a spec that the hub refused",
			update(hubModule, forHub(versioned)+refused, forHub(plain))),
		Entry("the deletion of a namespace without Modules", deleteNamespace("empty")),
		Entry("the deletion of a namespace whose Modules cannot be listed", deleteNamespace("unreadable")),
	)

	DescribeTable("refuses",
		func(request string, code int, message string) {
			response := review(request)
			Expect(response.Allowed).To(BeFalse())
			Expect(response.Result.Code).To(BeEquivalentTo(code))
			Expect(response.Result.Message).To(ContainSubstring(message))
		},
		Entry("an invalid Module", create(module, withoutName),
			http.StatusUnprocessableEntity, "spec.moduleLoader.container.modprobe"),
		Entry("a spec that cannot be decoded", create(module, `{selector: 1}`), http.StatusBadRequest, "spec: "),
		Entry("a Module that depends on itself",
			create(module, `{selector: {kmm.node.kubernetes.io/default.m.ready: ""}}`),
			http.StatusUnprocessableEntity, "default/m -> default/m"),
		Entry("a DRA driver in a cluster without DRA", create(module, withDRA),
			http.StatusUnprocessableEntity, "spec.dra: Forbidden: needs Kubernetes 1.34"),
		Entry("an edit that adds a version", update(module, plain, versioned),
			http.StatusUnprocessableEntity, "container.version: Forbidden"),
		Entry("an invalid ManagedClusterModule", create(hubModule, forHub(withoutName)),
			http.StatusUnprocessableEntity, "moduleLoader.container.modprobe"),
		Entry("an edit that adds a version on a hub", update(hubModule, forHub(plain), forHub(versioned)),
			http.StatusUnprocessableEntity, "container.version: Forbidden"),
		Entry("the deletion of a namespace with Modules", deleteNamespace("drivers"),
			http.StatusForbidden, "delete them first: gpu, nic"),
	)

	DescribeTable("allows with a warning an edit that takes a Module from all nodes",
		func(request string) {
			response := review(request)
			Expect(response.Allowed).To(BeTrue())
			Expect(response.Warnings).To(ConsistOf(HavePrefix("3 nodes would lose the module")))
		},
		Entry("by its selector", update(module, plain, narrowed)),
		Entry("by a selector that was refused along with the last edit",
			update(module, strings.Replace(narrowed, "moduleName: m", "", 1)+refused, narrowed)),
	)

	It("allows such an edit without a warning if the Nodes cannot be listed to the end", func() {
		nodeListError = errors.New("the API server is down")
		Expect(review(update(module, plain, narrowed))).To(And(
			HaveField("Allowed", true),
			HaveField("Warnings", BeEmpty()),
		))
	})

	It("lists no Nodes for a new Module, or for an edit that excludes none", func() {
		Expect(review(create(module, narrowed)).Allowed).To(BeTrue())
		Expect(review(update(module, narrowed, plain)).Allowed).To(BeTrue())
		Expect(nodeLists).To(BeZero())
	})

	DescribeTable("answers Bad Request to",
		func(body string) {
			Expect(post(body).Code).To(Equal(http.StatusBadRequest))
		},
		Entry("text that is not JSON", "hello"),
		Entry("a review without a request", "{}"),
	)
})

var _ = DescribeTable("The webhook checks the spec of",
	func(kind, valid, invalid, message string) {
		Expect(review(create(kind, valid)).Allowed).To(BeTrue())
		Expect(review(update(kind, invalid, invalid)).Allowed).To(BeTrue())
		for _, request := range []string{create(kind, invalid), update(kind, valid, invalid)} {
			Expect(review(request).Result).To(HaveField("Message", ContainSubstring(message)))
		}
	},
	Entry(nil, "PreflightValidation", `{kernelVersion: 6.8.0}`, `{kernelVersion: latest}`, "uname -r"),
	Entry(nil, "NodeModulesConfig", `{}`,
		`{modules: [{namespace: d, name: m, config: {kernelVersion: 6.8.0, modprobe: {moduleName: -r}}}]}`,
		"spec.modules[0].config.modprobe.moduleName"),
)
