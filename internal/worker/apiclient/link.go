// Package apiclient is a worker's connection to the API server.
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

// Link holds a worker's clients.
type Link struct {
	kmm  rest.Interface
	core rest.Interface
	host string
	// listed is set once the API server has answered the first request for the node's config.
	listed atomic.Bool
}

// New returns a Link.
func New(config *rest.Config) (*Link, error) {
	kmm, err := kube.NewKMM(config)
	if err != nil {
		return nil, err
	}
	core, _, err := kube.NewREST(config, corev1.SchemeGroupVersion, func(scheme *runtime.Scheme) error {
		scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{})
		metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
		return nil
	})
	return &Link{kmm: kmm, core: core, host: config.Host}, err
}

// Follow calls observe with each version of a node's config, until ctx ends.
func (l *Link) Follow(ctx context.Context, node string, observe func(*v1beta1.NodeModulesConfig)) {
	seen := func(object any) {
		if config, ok := object.(*v1beta1.NodeModulesConfig); ok {
			observe(config)
		}
	}
	_, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(l.kmm, kube.NodeModulesConfigs, "", fields.OneTermEqualSelector("metadata.name", node)),
		ObjectType:    &v1beta1.NodeModulesConfig{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: seen, UpdateFunc: func(_, object any) { seen(object) }},
	})
	go func() { l.listed.Store(cache.WaitForCacheSync(ctx.Done(), controller.HasSynced)) }()
	controller.Run(ctx.Done())
}

// Connected returns nil once Follow has reached the API server. A later outage does not change that.
func (l *Link) Connected() error {
	if !l.listed.Load() {
		return fmt.Errorf("the worker has not yet read its NodeModulesConfig from %s; its log says why", l.host)
	}
	return nil
}

// Report writes a config's status. The UID keeps a report from landing on a config that was made anew.
func (l *Link) Report(ctx context.Context, config *v1beta1.NodeModulesConfig) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	patch := kube.Patch{}.Test("/metadata/uid", config.UID).Set("/status", config.Status)
	return kube.Write(ctx, l.kmm.Patch(types.JSONPatchType).Resource(kube.NodeModulesConfigs).Name(config.Name).SubResource("status").Body(patch.JSON()))
}

// Credentials reads one key of the workers' Secret, anew for every pull, so that a rotation needs no restart.
// It does not fail: an archive or a public image needs none.
func (l *Link) Credentials(ctx context.Context, key string) credentials.Set {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var secret corev1.Secret
	var set credentials.Set
	err := l.core.Get().Namespace(v1beta1.Namespace).Resource("secrets").Name(credentials.SecretName).Do(ctx).Into(&secret)
	if data, ok := secret.Data[key]; ok && err == nil {
		err = json.Unmarshal(data, &set)
	}
	if err != nil && !apierrors.IsNotFound(err) {
		set.Problems = append(set.Problems, "the pull secrets cannot be read: "+err.Error())
	}
	return set
}
