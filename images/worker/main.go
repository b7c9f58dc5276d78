// Command worker loads and unloads the kernel modules of the node that it runs on.
// "worker probe live" and "worker probe ready" are the kubelet's probes of the running worker.
// The package boot has the arguments with which a systemd unit runs it.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/internal/worker"
	"github.com/kernelmodules/kernel-modules/internal/worker/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/worker/boot"
	"github.com/kernelmodules/kernel-modules/internal/worker/env"
	"github.com/kernelmodules/kernel-modules/internal/worker/health"
	"github.com/kernelmodules/kernel-modules/internal/worker/hostfs"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
	"github.com/kernelmodules/kernel-modules/internal/worker/statedir"
)

// defaultCommandTimeout applies if the setting worker.commandTimeout is not set.
const defaultCommandTimeout = "2m"

func main() {
	if len(os.Args) == 3 && os.Args[1] == "probe" {
		if err := health.Probe(env.HealthSocket, os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	// The pod runs on every node, so its memory matters. Its heap is small, so frequent collections cost little.
	debug.SetGCPercent(20)
	var level slog.Level
	err := level.UnmarshalText([]byte(cmp.Or(os.Getenv(env.LogLevel), "Info")))
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	klog.SetSlogLogger(log)
	if err == nil {
		err = run(log, os.Args[1:])
	}
	if err != nil {
		log.Error("stopping", "error", err)
		os.Exit(1)
	}
}

func run(log *slog.Logger, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	switch {
	case slices.Equal(args, []string{boot.Launch}):
		return boot.Run(ctx, probation)
	case slices.Equal(args, []string{boot.Load}):
		return loadAtBoot(ctx, log)
	}
	return runInPod(ctx, log)
}

func runInPod(ctx context.Context, log *slog.Logger) error {
	nodeName := os.Getenv(env.NodeName)
	if nodeName == "" {
		return errors.New(env.NodeName + " is not set")
	}
	api, err := connect()
	if err != nil {
		return err
	}
	lock, err := statedir.Lock(env.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := takeOverFormerState(log); err != nil {
		return err
	}
	w, err := newWorker(api, log)
	if err != nil {
		return err
	}
	probes, err := health.Serve(env.HealthSocket, func() error {
		w.Ping()
		return api.Connected()
	})
	if err != nil {
		return err
	}
	defer probes.Close()
	log.Info("started", "node", nodeName, "kernel", w.Kernel.Boot().Release)
	go api.Follow(ctx, nodeName, w.Observe)
	w.Run(ctx)
	return nil
}

func connect() (*apiclient.Client, error) {
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, err
	}
	// The proxy in the environment is meant for registries, and not for the API server.
	config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
	return apiclient.New(config)
}

func newWorker(api *apiclient.Client, log *slog.Logger) (w *worker.Worker, err error) {
	node, err := realNode(log, imagecache.Subprocess(env.Puller, func(ctx context.Context, key string) credentials.Set {
		return w.AddLogins(ctx, key, api.Credentials(ctx, key))
	}))
	if err != nil {
		return nil, err
	}
	node.Report, node.Unmanaged = api.Report, os.Getenv(env.Unmanaged) == "true"
	if err := probation.End(); err != nil {
		log.Warn("cannot record that the node has survived the loads at boot", "error", err)
	}
	return worker.New(node)
}

// realNode returns the real kernel and the real disk.
func realNode(log *slog.Logger, puller imagecache.Puller) (worker.Node, error) {
	commandTimeout, err := time.ParseDuration(cmp.Or(os.Getenv(env.CommandTimeout), defaultCommandTimeout))
	if err != nil {
		return worker.Node{}, fmt.Errorf("%s: %w", env.CommandTimeout, err)
	}
	system, err := kernel.NewSystem(kernel.Options{
		NodeRoot:       env.NodeRoot,
		Mounts:         env.HostRoot,
		WorkDir:        filepath.Join(env.StateDir, statedir.Work),
		CommandTimeout: commandTimeout,
	})
	if err != nil {
		return worker.Node{}, err
	}
	if err := system.Limitation(); err != nil {
		log.Warn("a module or a file of modprobe.d that is elsewhere on the node will not be found", "error", err)
	}
	images, err := imagecache.OpenCache(filepath.Join(env.StateDir, statedir.Images), puller)
	if err != nil {
		return worker.Node{}, err
	}
	return worker.Node{
		Kernel: system,
		Images: images,
		Host: &hostfs.Disk{
			ModprobeDir:     onNode("/etc/modprobe.d"),
			ModulesLoadDir:  onNode("/etc/modules-load.d"),
			FirmwareDir:     env.FirmwareDir,
			HostFirmwareDir: os.Getenv(env.HostFirmwareDir),
			SearchPathFile:  "/sys/module/firmware_class/parameters/path",
			NodeRoot:        env.NodeRoot,
		},
		Journal:       worker.File(filepath.Join(env.StateDir, statedir.Journal)),
		Key:           worker.File(filepath.Join(env.StateDir, statedir.Key)),
		Boot:          bootFiles(),
		Log:           log,
		WentDownEarly: probation.IsOpen(),
	}, nil
}

// onNode returns where the worker writes to a directory in the node's /etc. If it cannot reach the node's root, the
// result is in the pod's read-only mount, which still shows that there is nothing to remove.
func onNode(dir string) string {
	path, err := securejoin.SecureJoin(env.NodeRoot, dir)
	if err != nil {
		return filepath.Join(env.HostRoot, dir)
	}
	return path
}

func takeOverFormerState(log *slog.Logger) error {
	err := statedir.TakeOverFormer(env.NodeRoot, env.StateDir)
	if errors.Is(err, statedir.ErrNoAccess) {
		// Without a journal, the worker takes over the loaded modules from its last report, and reloads none.
		log.Warn("going on without the earlier state", "error", err)
		return nil
	}
	return err
}
