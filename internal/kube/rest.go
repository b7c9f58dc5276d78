// Package kube is the one way to reach the Kubernetes API.
//
//   - This package has the basics: a REST client, JSON patches and parallel requests.
//   - kubeconfig finds the cluster to connect to.
//   - kubeclient adds Kubernetes' typed clients. The hooks, the operator and the command line use it.
//   - manifest reads objects from YAML and JSON files.
//   - serve runs the HTTPS servers of the webhook and the exporter.
//
// This package itself needs no discovery and links no typed client. That keeps the worker and the webhook small.
// No package of the group imports decide, controller or worker.
package kube

import (
	"context"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// The resources of this project's API.
const (
	Modules            = "modules"
	NodeModulesConfigs = "nodemodulesconfigs"
)

// NewKMM returns a client for kmm.sigs.x-k8s.io/v1beta1.
func NewKMM(config *rest.Config) (rest.Interface, error) {
	client, _, err := NewREST(config, v1beta1.GroupVersion, v1beta1.AddToScheme)
	return client, err
}

// NewREST returns a client for one API group and version. addToScheme registers the Go types of that group.
func NewREST(
	config *rest.Config, version schema.GroupVersion, addToScheme func(*runtime.Scheme) error,
) (*rest.RESTClient, runtime.ParameterCodec, error) {
	scheme := runtime.NewScheme()
	if err := addToScheme(scheme); err != nil {
		return nil, nil, err
	}
	config = rest.CopyConfig(config)
	config.GroupVersion = &version
	config.APIPath = "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	return client, runtime.NewParameterCodec(scheme), err
}

// Decode reads a response as JSON. It is for Go types that are not registered in a scheme.
func Decode(result rest.Result, into any) error {
	data, _ := result.Raw()
	if err := result.Error(); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// List makes a list request and returns its items. Like Decode, it needs no scheme.
func List[T any](ctx context.Context, request *rest.Request) ([]*T, error) {
	var list struct {
		Items []*T `json:"items"`
	}
	err := Decode(request.Do(ctx), &list)
	return list.Items, err
}

// Pointers returns a pointer to each item of a list.
func Pointers[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// Write makes a request whose response is not needed. A large fleet makes thousands of such writes,
// so it asks the API server to send back only the metadata, and not to look for unknown fields.
func Write(ctx context.Context, request *rest.Request) error {
	return request.
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json").
		Param("fieldValidation", metav1.FieldValidationIgnore).
		Do(ctx).Error()
}
