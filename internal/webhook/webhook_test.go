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

	"github.com/kernelmodules/kernel-modules/internal/webhook"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// The parts of the objects in the requests, as YAML.
const (
	plain       = `{selector: {}, moduleLoader: {container: {modprobe: {moduleName: m}}}}`
	versioned   = `{selector: {}, moduleLoader: {container: {modprobe: {moduleName: m}, version: v1}}}`
	withoutName = `{selector: {}, moduleLoader: {container: {modprobe: {}}}}`
	withDRA     = `{selector: {}, dra: {driverName: gpu.example.com, container: {image: "plugin:1"}}}`
	refused     = `, status: {conditions: [{type: Accepted, status: "False"}]}`
)

// hook is the webhook of a cluster without DRA, in which only the namespace "drivers" has Modules.
var hook = &webhook.Webhook{
	ServesDRA: func(context.Context) bool { return false },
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

	DescribeTable("answers Bad Request to",
		func(body string) {
			Expect(post(body).Code).To(Equal(http.StatusBadRequest))
		},
		Entry("text that is not JSON", "hello"),
		Entry("a review without a request", "{}"),
	)
})
