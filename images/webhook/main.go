// Command webhook refuses invalid Modules, and the deletion of a namespace that holds any.
package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/kube/serve"
	"github.com/kernelmodules/kernel-modules/internal/webhook"
)

func main() {
	serve.Main(routes)
}

func routes(_ context.Context, config *rest.Config, mux *http.ServeMux) error {
	// The API server is waiting for the answer, so the client gives up early and has no rate limit.
	config.Timeout = 3 * time.Second
	config.QPS = -1
	client, err := kube.NewKMM(config)
	if err != nil {
		return err
	}
	nodes, err := webhook.NewNodeLister(config)
	if err != nil {
		return err
	}
	mux.Handle("POST /validate", &webhook.Webhook{
		EachNode: nodes.Each,
		Modules: func(ctx context.Context) ([]*accept.Module, error) {
			return kube.List[accept.Module](ctx, client.Get().Resource(kube.Modules))
		},
		Policies: func(ctx context.Context) ([]*v1alpha1.KernelModulePolicy, error) {
			return kube.List[v1alpha1.KernelModulePolicy](ctx, client.Get().AbsPath(v1alpha1.Path))
		},
		ModulesIn: func(ctx context.Context, namespace string) ([]string, error) {
			return modulesIn(ctx, client, namespace)
		},
		ServesDRA: func(ctx context.Context) bool {
			// Only "not found" means no. After any other error, the Module is allowed.
			err := client.Get().AbsPath("/apis/resource.k8s.io/v1").Do(ctx).Error()
			return !apierrors.IsNotFound(err)
		},
	})
	return nil
}

func modulesIn(ctx context.Context, client rest.Interface, namespace string) ([]string, error) {
	data, err := client.Get().Namespace(namespace).Resource(kube.Modules).DoRaw(ctx)
	var list metav1.PartialObjectMetadataList
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		slog.Warn("cannot list Modules", "namespace", namespace, "error", err)
	}
	var names []string
	for i := range list.Items {
		names = append(names, list.Items[i].Name)
	}
	return names, err
}
