// Package kubeclient is the client of the programs that use many kinds: the hooks, the operator and the command line.
// It is separate from the package kube so that the worker does not link Kubernetes' typed clients.
package kubeclient

import (
	"context"
	"encoding/json"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeconfig"
)

// Client reaches one cluster.
type Client struct {
	// Core serves Kubernetes' own kinds.
	Core kubernetes.Interface
	// KMM serves kmm.sigs.x-k8s.io/v1beta1.
	KMM rest.Interface
	// Configs serves NodeModulesConfigs.
	Configs *gentype.ClientWithList[*v1beta1.NodeModulesConfig, *v1beta1.NodeModulesConfigList]
}

// New returns a Client.
func New(config *rest.Config) (*Client, error) {
	core, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	group, parameters, err := kube.NewREST(config, v1beta1.GroupVersion, v1beta1.AddToScheme)
	if err != nil {
		return nil, err
	}
	configs := gentype.NewClientWithList(kube.NodeModulesConfigs, group, parameters, "",
		func() *v1beta1.NodeModulesConfig { return &v1beta1.NodeModulesConfig{} },
		func() *v1beta1.NodeModulesConfigList { return &v1beta1.NodeModulesConfigList{} })
	return &Client{Core: core, KMM: group, Configs: configs}, nil
}

// ConfigFromEnvironment reads the kubeconfig that KUBECONFIG names, or else returns that of the pod's own cluster.
func ConfigFromEnvironment() (*rest.Config, error) {
	return kubeconfig.Load(os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
}

// Connect returns a Client for ConfigFromEnvironment that is meant for a few requests a second.
func Connect() (*Client, error) {
	config, err := ConfigFromEnvironment()
	if err != nil {
		return nil, err
	}
	config.Timeout = 10 * time.Second
	config.QPS, config.Burst = 20, 40
	return New(config)
}

// Raw returns a client that takes absolute paths. It serves the kinds that have no typed client.
func (c *Client) Raw() rest.Interface {
	return c.Core.Discovery().RESTClient()
}

// Get reads the object at an absolute path.
func (c *Client) Get(ctx context.Context, path string, into any) error {
	return kube.Decode(c.Raw().Get().AbsPath(path).Do(ctx), into)
}

// Patch patches the object at an absolute path.
func (c *Client) Patch(ctx context.Context, path string, patch kube.Patch) error {
	return c.Raw().Patch(types.JSONPatchType).AbsPath(path).Body(patch.JSON()).Do(ctx).Error()
}

// Delete deletes the object at an absolute path.
func (c *Client) Delete(ctx context.Context, path string) error {
	return c.Raw().Delete().AbsPath(path).Do(ctx).Error()
}

// SendJSON makes a create or update request, with the object as its body.
func SendJSON(ctx context.Context, request *rest.Request, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return request.SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}
