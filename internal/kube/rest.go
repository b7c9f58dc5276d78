// Package kube reaches the API server for this project's own kinds. It needs
// no discovery and links none of Kubernetes' typed clients, which keeps a
// hook's start fast and the worker small.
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

// NewREST returns a client for one group and version, whose types addToScheme registers.
func NewREST(config *rest.Config, version schema.GroupVersion, addToScheme func(*runtime.Scheme) error) (*rest.RESTClient, runtime.ParameterCodec, error) {
	scheme := runtime.NewScheme()
	if err := addToScheme(scheme); err != nil {
		return nil, nil, err
	}
	config = rest.CopyConfig(config)
	config.GroupVersion, config.APIPath = &version, "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	return client, runtime.NewParameterCodec(scheme), err
}

// Decode reads an answer into a type that no scheme knows.
func Decode(result rest.Result, into any) error {
	data, _ := result.Raw()
	if err := result.Error(); err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// List reads a collection of a type that no scheme knows.
func List[T any](ctx context.Context, request *rest.Request) ([]*T, error) {
	var list struct {
		Items []*T `json:"items"`
	}
	err := Decode(request.Do(ctx), &list)
	return list.Items, err
}

// Write makes a request whose answer is of no use. The API server is spared encoding
// the object, and looking for unknown fields to warn of: these writes come by the thousand.
func Write(ctx context.Context, request *rest.Request) error {
	return request.SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json").
		Param("fieldValidation", metav1.FieldValidationIgnore).Do(ctx).Error()
}
