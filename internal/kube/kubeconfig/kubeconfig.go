// Package kubeconfig finds the cluster to connect to.
// It is separate from the package kube so that the worker does not link the code that reads kubeconfig files.
package kubeconfig

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Load reads the kubeconfig at path. If path is empty, it returns the config of the pod's own cluster.
// It never reads the kubeconfig in the home directory, which may name a cluster that the caller must not touch.
func Load(path string) (*rest.Config, error) {
	if path == "" {
		return rest.InClusterConfig()
	}
	return clientcmd.BuildConfigFromFlags("", path)
}
