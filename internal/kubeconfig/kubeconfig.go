// Package kubeconfig finds the cluster of the hooks and the operator.
package kubeconfig

import (
	"os"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Load uses the file that KUBECONFIG names, or else the pod's own cluster. Never the one in the home directory.
func Load() (*rest.Config, error) {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: os.Getenv(clientcmd.RecommendedConfigPathEnvVar)}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
}

// Connect returns a client for a few requests a second.
func Connect() (kubernetes.Interface, error) {
	config, err := Load()
	if err != nil {
		return nil, err
	}
	config.Timeout, config.QPS, config.Burst = 10*time.Second, 20, 40
	return kubernetes.NewForConfig(config)
}
