// Package serve runs the HTTPS servers of the webhook and the exporter.
package serve

import (
	"context"
	"crypto/tls"
	"flag"
	"log/slog"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/internal/kube/kubeconfig"
)

// Routes adds a program's handlers. ctx ends when the program is told to stop.
type Routes func(ctx context.Context, config *rest.Config, mux *http.ServeMux) error

// Main parses the flags, serves what routes adds until SIGTERM, and exits with 1 on an error.
func Main(routes Routes) {
	listen := flag.String("listen", ":9443", "address to serve on")
	certDir := flag.String("cert-dir", "/tls", "directory with tls.crt and tls.key")
	configPath := flag.String("kubeconfig", "", "kubeconfig, for running outside a pod")
	flag.Parse()
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, nil)))

	if err := run(routes, *listen, *certDir, *configPath); err != nil {
		slog.Error("stopping", "error", err)
		os.Exit(1)
	}
}

func run(routes Routes, address, certDir, configPath string) error {
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	config, err := kubeconfig.Load(configPath)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	if err := routes(stopped, config, mux); err != nil {
		return err
	}

	server := &http.Server{
		Addr:        address,
		Handler:     mux,
		ReadTimeout: 30 * time.Second,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS13},
	}
	served := make(chan error, 1)
	// A new certificate restarts the pod, so it is read once.
	go func() {
		served <- server.ListenAndServeTLS(filepath.Join(certDir, "tls.crt"), filepath.Join(certDir, "tls.key"))
	}()
	select {
	case err := <-served:
		return err
	case <-stopped.Done():
		return server.Shutdown(context.WithoutCancel(stopped))
	}
}
