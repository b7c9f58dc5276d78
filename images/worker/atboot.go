package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/kernelmodules/kernel-modules/internal/worker"
	"github.com/kernelmodules/kernel-modules/internal/worker/boot"
	"github.com/kernelmodules/kernel-modules/internal/worker/env"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/statedir"
)

var (
	bootDir   = filepath.Join(env.StateDir, statedir.Boot)
	probation = boot.ProbationIn(bootDir)
)

func bootFiles() *boot.Files {
	files := &boot.Files{
		Image: "/", Dir: bootDir, UnitDir: onNode("/etc/systemd/system"), NodeRoot: env.NodeRoot,
	}
	for _, name := range []string{env.HostFirmwareDir, env.CommandTimeout} {
		files.Environment = append(files.Environment, name+"="+os.Getenv(name))
	}
	return files
}

// loadAtBoot runs under the systemd unit, before the node has a network.
func loadAtBoot(ctx context.Context, log *slog.Logger) error {
	lock, err := statedir.Lock(env.StateDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	node, err := realNode(log, func(context.Context, imagecache.Job) (string, error) {
		return "", errors.New("the image is not on the node, and nothing is pulled at boot")
	})
	if err != nil {
		return err
	}
	w, err := worker.New(node)
	if err != nil {
		return err
	}
	if err := probation.Begin(); err != nil {
		return err
	}
	return w.LoadAtBoot(ctx)
}
