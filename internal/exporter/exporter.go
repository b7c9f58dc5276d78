// Package exporter serves the Prometheus metrics of kernel-modules.
//
// There are two kinds of series. State reads the gauges from the Modules' status at each scrape. History keeps the
// counters and histograms, and updates them whenever a worker changes the status of its NodeModulesConfig.
package exporter

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// Exporter is the HTTP handler for the metrics of one cluster.
type Exporter struct {
	client  rest.Interface
	history *History
}

// Start returns an Exporter that watches the NodeModulesConfigs until ctx ends. It first waits for their initial list.
func Start(ctx context.Context, client rest.Interface) *Exporter {
	e := &Exporter{client: client, history: NewHistory()}
	observe := func(old, current any) {
		e.history.Observe(&old.(*v1beta1.NodeModulesConfig).Status, &current.(*v1beta1.NodeModulesConfig).Status)
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, kube.NodeModulesConfigs, "", fields.Everything()),
		ObjectType:    &v1beta1.NodeModulesConfig{},
		Transform:     dropUnusedFields,
		Handler:       cache.ResourceEventHandlerFuncs{UpdateFunc: observe},
	})
	go informer.Run(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return e
}

// dropUnusedFields saves memory, because the informer keeps a NodeModulesConfig for every node.
func dropUnusedFields(object any) (any, error) {
	config, ok := object.(*v1beta1.NodeModulesConfig)
	if !ok {
		return object, nil
	}
	config.ManagedFields, config.OwnerReferences = nil, nil
	config.Spec = v1beta1.NodeModulesConfigSpec{}
	for i := range config.Status.Modules {
		m := &config.Status.Modules[i]
		m.ModuleItem = v1beta1.ModuleItem{ModuleRef: m.ModuleRef}
		m.Config = v1beta1.ModuleConfig{}
	}
	return config, nil
}

// ServeHTTP answers one scrape.
func (e *Exporter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	status, err := e.authorize(request)
	if err != nil {
		answerUnavailable(w, err)
		return
	}
	if status != http.StatusOK {
		http.Error(w, http.StatusText(status), status)
		return
	}
	registry, err := e.collect(request.Context())
	if err != nil {
		answerUnavailable(w, err)
		return
	}
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, request)
}

// answerUnavailable logs the cause and does not send it, because the client may not be authenticated.
func answerUnavailable(w http.ResponseWriter, cause error) {
	slog.Warn("cannot answer a scrape", "error", cause)
	http.Error(w, "the cluster cannot be read", http.StatusServiceUnavailable)
}

// collect reads the cluster, and returns a registry with all the series for one scrape.
func (e *Exporter) collect(ctx context.Context) (*prometheus.Registry, error) {
	// With resourceVersion 0, the API server answers from its cache.
	request := e.client.Get().Resource(kube.Modules).Param("resourceVersion", "0")
	modules, err := kube.List[accept.Module](ctx, request)
	if err != nil {
		return nil, err
	}
	request = e.client.Get().AbsPath(v1beta2.Path).Param("resourceVersion", "0")
	preflights, err := kube.List[metav1.PartialObjectMetadata](ctx, request)
	if err != nil {
		return nil, err
	}
	request = e.client.Get().AbsPath(v1alpha1.Path).Param("resourceVersion", "0")
	policies, err := kube.List[v1alpha1.KernelModulePolicy](ctx, request)
	if err != nil {
		return nil, err
	}
	state := &State{Modules: modules, Policies: policies, Preflights: len(preflights)}
	registry := prometheus.NewRegistry()
	for _, collector := range append(e.history.CollectorsFor(modules), state) {
		err = errors.Join(err, registry.Register(collector))
	}
	return registry, err
}
