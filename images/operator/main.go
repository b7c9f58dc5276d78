// Command operator runs the module where there is no Deckhouse. It is
// addon-operator, with that program's flags, configured by a ModuleConfig.
package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/deckhouse/deckhouse/pkg/log"
	addonoperator "github.com/flant/addon-operator/pkg/addon-operator"
	"github.com/flant/addon-operator/pkg/app"
	"github.com/flant/addon-operator/pkg/metrics"
	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/utils/stdliblogtolog"
	"github.com/flant/kube-client/klogtolog"
	shellapp "github.com/flant/shell-operator/pkg/app"
	shellmetrics "github.com/flant/shell-operator/pkg/metrics"
	"gopkg.in/alecthomas/kingpin.v2"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/heap"
	"github.com/kernelmodules/kernel-modules/internal/operator"
)

func main() {
	// Most of the heap is the engine's copy of every Node and NodeModulesConfig, which the default would double.
	heap.Pace(40, 64<<20)
	cli := kingpin.New("operator", "Runs the kernel-modules module.")
	start := cli.Command("start", "Run until SIGTERM.").Default()
	app.DefineStartCommandFlags(cli, start)
	elect := start.Flag("leader-elect", "Run only while holding a Lease in the operator's namespace.").Envar("LEADER_ELECT").Bool()
	probes := start.Flag("probe-address", "Serve /healthz here.").String()
	kingpin.MustParse(cli.Parse(os.Args[1:]))

	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	err := run(stopped, *elect, *probes)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run(stopped context.Context, elect bool, probes string) error {
	if probes != "" {
		listener, err := net.Listen("tcp", probes)
		if err != nil {
			return err
		}
		// The engine's own server also has its metrics and its profiler, and stays on loopback.
		server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
		go func() { _ = server.Serve(listener) }()
	}
	if elect {
		return operator.WhileLeading(stopped, app.Namespace, runEngine)
	}
	return runEngine(stopped)
}

func runEngine(stopped context.Context) error {
	logger := log.NewLogger()
	log.SetDefault(logger)
	klogtolog.InitAdapter(shellapp.DebugKubernetesAPI, logger.Named("klog"))
	stdliblogtolog.InitAdapter(logger)
	shellmetrics.InitMetrics(shellapp.PrometheusMetricsPrefix)
	metrics.InitMetrics(shellapp.PrometheusMetricsPrefix)

	// Hooks inherit the environment.
	if err := os.Setenv(settings.OwnOperatorVariable, "true"); err != nil {
		return err
	}
	judge, err := operator.NewJudge(moduleDir())
	if err != nil {
		return err
	}
	ctx := context.Background() // the engine is stopped through Stop, in its own order
	engine := addonoperator.NewAddonOperator(ctx, nil, nil, addonoperator.WithLogger(logger))
	backend, err := operator.NewBackend(engine.KubeClient().RestConfig(), judge)
	if err != nil {
		return err
	}
	engine.StartAPIServer()
	engine.SetupKubeConfigManager(backend)
	if err := engine.Setup(); err != nil {
		return err
	}
	operator.SkipOpenAPIValidation(engine.Helm)
	if err := engine.Start(ctx); err != nil {
		return err
	}
	<-stopped.Done()
	engine.Stop()
	return nil
}

// moduleDir finds the module on the modules path, whose other directories may hold only a values file.
func moduleDir() string {
	dir := settings.ModuleName
	for _, parent := range utils.SplitToPaths(app.ModulesDir) {
		dir = filepath.Join(parent, settings.ModuleName)
		if _, err := os.Stat(dir); err == nil {
			break
		}
	}
	return dir
}
