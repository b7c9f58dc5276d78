// Command operator runs the module where there is no Deckhouse. It is
// addon-operator, with that program's flags, configured by a ModuleConfig.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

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

	"github.com/kernelmodules/kernel-modules/internal/operator"
	"github.com/kernelmodules/kernel-modules/internal/settings"
)

func main() {
	cli := kingpin.New("operator", "Runs the kernel-modules module.")
	app.DefineStartCommandFlags(cli, cli.Command("start", "Run until SIGTERM.").Default())
	kingpin.MustParse(cli.Parse(os.Args[1:]))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run() error {
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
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
