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
		// Any client can make the exporter send a TokenReview, so its requests to the API server are rate-limited.
		config.QPS, config.Burst = 20, 40
		client, err := kube.NewKMM(config)
		if err != nil {
			return err
		}
		mux.Handle("GET /metrics", exporter.Start(ctx, client))
		return nil
	})
}
