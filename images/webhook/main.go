// Command webhook refuses invalid Modules, and the deletion of a namespace that holds any.
package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/webhook"
)

func main() {
	listen := flag.String("listen", ":9443", "address to serve on")
	certDir := flag.String("cert-dir", "/tls", "directory with tls.crt and tls.key")
	kubeconfig := flag.String("kubeconfig", "", "kubeconfig, for running outside a pod")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))
	if err := run(*listen, *certDir, *kubeconfig); !errors.Is(err, http.ErrServerClosed) {
		slog.Error("stopping", "error", err)
		os.Exit(1)
	}
}

func run(listen, certDir, kubeconfig string) error {
	config, err := rest.InClusterConfig()
	if kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return err
	}
	config.Timeout, config.QPS = 3*time.Second, -1
	client, err := kube.NewKMM(config)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.Handle("POST /validate", &webhook.Webhook{
		ModulesIn: func(ctx context.Context, namespace string) ([]string, error) {
			return modulesIn(ctx, client, namespace)
		},
		ServesDRA: func(ctx context.Context) bool {
			return !apierrors.IsNotFound(client.Get().AbsPath("/apis/resource.k8s.io/v1").Do(ctx).Error())
		},
	})
	server := &http.Server{Addr: listen, Handler: mux, ReadTimeout: 30 * time.Second, TLSConfig: &tls.Config{MinVersion: tls.VersionTLS13}}

	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	served := make(chan error, 1)
	// A new certificate restarts the pod, so it is read once.
	go func() {
		served <- server.ListenAndServeTLS(filepath.Join(certDir, "tls.crt"), filepath.Join(certDir, "tls.key"))
	}()
	select {
	case err := <-served:
		return err
	case <-stopped.Done():
		return errors.Join(server.Shutdown(context.Background()), <-served)
	}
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
