// Package apiclient connects a worker to the API server. It watches the node's NodeModulesConfig (NMC), writes the
// NMC's status, and reads the credentials for pulls.
package apiclient

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
)

const requestTimeout = 10 * time.Second

// Client makes all of a worker's requests to the API server.
type Client struct {
	kmm  rest.Interface
	core rest.Interface
	host string
	// listed is set once the API server has answered the first request for the node's NMC.
	listed atomic.Bool
}

// New returns a Client.
func New(config *rest.Config) (*Client, error) {
	kmm, err := kube.NewKMM(config)
	if err != nil {
		return nil, err
	}
	core, _, err := kube.NewREST(config, corev1.SchemeGroupVersion, func(scheme *runtime.Scheme) error {
		scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{})
		metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
		return nil
	})
	return &Client{kmm: kmm, core: core, host: config.Host}, err
}

// Follow calls observe with each new version of a node's NMC, until ctx ends.
func (c *Client) Follow(ctx context.Context, node string, observe func(*v1beta1.NodeModulesConfig)) {
	seen := func(object any) {
		if config, ok := object.(*v1beta1.NodeModulesConfig); ok {
			observe(config)
		}
	}
	byName := fields.OneTermEqualSelector("metadata.name", node)
	_, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.kmm, kube.NodeModulesConfigs, "", byName),
		ObjectType:    &v1beta1.NodeModulesConfig{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: seen, UpdateFunc: func(_, object any) { seen(object) }},
	})
	go func() { c.listed.Store(cache.WaitForCacheSync(ctx.Done(), controller.HasSynced)) }()
	controller.Run(ctx.Done())
}

// Connected returns nil once Follow has reached the API server. A later outage does not change that.
func (c *Client) Connected() error {
	if !c.listed.Load() {
		return fmt.Errorf("the worker has not yet read its NodeModulesConfig from %s; its log says why", c.host)
	}
	return nil
}

// Report writes an NMC's status. If the NMC has been deleted and created again, its UID differs and the write fails.
func (c *Client) Report(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch := kube.Patch{}.Test("/metadata/uid", config.UID).Set("/status", config.Status)
	request := c.kmm.Patch(types.JSONPatchType).Resource(kube.NodeModulesConfigs).Name(config.Name)
	return kube.Write(ctx, request.SubResource("status").Body(patch.JSON()))
}

// Credentials reads one key of the workers' Secret, which has all but the logins. The worker calls it for every pull.
// An error is only recorded in the result's Problems, because an archive or a public image needs no login.
func (c *Client) Credentials(ctx context.Context, key string) credentials.Set {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var secret corev1.Secret
	var set credentials.Set
	request := c.core.Get().Namespace(v1beta1.Namespace).Resource("secrets").Name(credentials.SecretName)
	err := request.Do(ctx).Into(&secret)
	if data, ok := secret.Data[key]; ok && err == nil {
		err = json.Unmarshal(data, &set)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		set.Problems = append(set.Problems, "the pull secrets cannot be read: "+err.Error())
	}
	return set
}
