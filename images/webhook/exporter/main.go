// Command exporter serves the metrics. It ships in the webhook's image.
package main

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/internal/exporter"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/kube/serve"
)

func main() {
	serve.Main(func(ctx context.Context, config *rest.Config, mux *http.ServeMux) error {
		config.QPS, config.Burst = 20, 40 // anyone can cause a TokenReview
		client, err := kube.NewKMM(config)
		if err == nil {
			mux.Handle("GET /metrics", exporter.Start(ctx, client))
		}
		return err
	})
}
