package exporter

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// Exporter serves the series of one cluster.
type Exporter struct {
	client  rest.Interface
	history *History
}

// Start returns an Exporter that follows the workers' reports until ctx ends, once it has read them all.
func Start(ctx context.Context, client rest.Interface) *Exporter {
	e := &Exporter{client: client, history: NewHistory()}
	status := func(object any) *v1beta1.NodeModulesConfigStatus { return &object.(*v1beta1.NodeModulesConfig).Status }
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client, kube.NodeModulesConfigs, "", fields.Everything()),
		ObjectType:    &v1beta1.NodeModulesConfig{},
		Transform:     slim,
		Handler:       cache.ResourceEventHandlerFuncs{UpdateFunc: func(old, now any) { e.history.Observe(status(old), status(now)) }},
	})
	go informer.Run(ctx.Done())
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return e
}

// slim drops what no series needs. There is one config for each node.
func slim(object any) (any, error) {
	if config, ok := object.(*v1beta1.NodeModulesConfig); ok {
		config.ManagedFields, config.OwnerReferences, config.Spec = nil, nil, v1beta1.NodeModulesConfigSpec{}
		for i := range config.Status.Modules {
			m := &config.Status.Modules[i]
			m.ModuleItem, m.Config = v1beta1.ModuleItem{ModuleRef: m.ModuleRef}, v1beta1.ModuleConfig{}
		}
	}
	return object, nil
}

// ServeHTTP answers one scrape.
func (e *Exporter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx := request.Context()
	refusal, err := e.refusal(ctx, request)
	if refusal != 0 {
		http.Error(w, http.StatusText(refusal), refusal)
		return
	}
	var registry *prometheus.Registry
	if err == nil {
		registry, err = e.collect(ctx)
	}
	if err != nil {
		slog.Warn("cannot answer a scrape", "error", err)
		http.Error(w, "the cluster cannot be read", http.StatusServiceUnavailable)
		return
	}
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, request)
}

func (e *Exporter) collect(ctx context.Context) (*prometheus.Registry, error) {
	modules, err := kube.List[accept.Module](ctx, e.client.Get().Resource(kube.Modules).Param("resourceVersion", "0"))
	if err != nil {
		return nil, err
	}
	preflights, err := kube.List[metav1.PartialObjectMetadata](ctx, e.client.Get().AbsPath(v1beta2.Path).Param("resourceVersion", "0"))
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	for _, collector := range append(e.history.Of(modules), &State{Modules: modules, Preflights: len(preflights)}) {
		err = errors.Join(err, registry.Register(collector))
	}
	return registry, err
}

// refusal asks the API server whose the request's token is, and whether they may scrape. It returns an HTTP status, or 0.
func (e *Exporter) refusal(ctx context.Context, request *http.Request) (int, error) {
	token, _ := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if token == "" {
		return http.StatusUnauthorized, nil
	}
	who := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if err := e.review(ctx, "/apis/authentication.k8s.io/v1/tokenreviews", who); err != nil {
		return 0, err
	} else if !who.Status.Authenticated {
		return http.StatusUnauthorized, nil
	}

	user := &who.Status.User
	access := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
		// As Deckhouse's own modules have it.
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "get", Namespace: v1beta1.Namespace, Group: "apps", Resource: "deployments", Subresource: "prometheus-metrics", Name: "metrics",
		},
	}}
	for key, values := range user.Extra {
		access.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := e.review(ctx, "/apis/authorization.k8s.io/v1/subjectaccessreviews", access); err != nil || access.Status.Allowed {
		return 0, err
	}
	return http.StatusForbidden, nil
}

func (e *Exporter) review(ctx context.Context, path string, review any) error {
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	return kube.Decode(e.client.Post().AbsPath(path).SetHeader("Content-Type", "application/json").Body(body).Do(ctx), review)
}
