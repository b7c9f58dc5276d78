// Package kmmclient is the typed client of this project's API. It is apart from
// the package kube so that the worker does not link it.
package kmmclient

import (
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// Client is a client for kmm.sigs.x-k8s.io/v1beta1.
type Client struct {
	rest.Interface
	Configs *gentype.ClientWithList[*v1beta1.NodeModulesConfig, *v1beta1.NodeModulesConfigList]
}

// New returns a Client.
func New(config *rest.Config) (*Client, error) {
	client, parameters, err := kube.NewREST(config, v1beta1.GroupVersion, v1beta1.AddToScheme)
	if err != nil {
		return nil, err
	}
	return &Client{
		Interface: client,
		Configs: gentype.NewClientWithList(kube.NodeModulesConfigs, client, parameters, "",
			func() *v1beta1.NodeModulesConfig { return &v1beta1.NodeModulesConfig{} },
			func() *v1beta1.NodeModulesConfigList { return &v1beta1.NodeModulesConfigList{} }),
	}, nil
}
