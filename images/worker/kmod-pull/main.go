// Command kmod-pull pulls and unpacks one image for the worker.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/kernelmodules/kernel-modules/internal/kmodimage"
	"github.com/kernelmodules/kernel-modules/internal/pull"
	"github.com/kernelmodules/kernel-modules/internal/unpack"
	"github.com/kernelmodules/kernel-modules/internal/worker/env"
)

func main() {
	debug.SetMemoryLimit(64 << 20)
	puller := &pull.Puller{
		HostRoot:   env.HostRoot,
		ArchiveDir: os.Getenv(env.ArchiveDir),
		ECR:        pull.ECR{RoleARN: os.Getenv(env.RoleARN), TokenFile: os.Getenv(env.TokenFile)},
		Limits:     unpack.DefaultLimits,
	}
	err := kmodimage.Serve(os.Stdin, os.Stdout, func(order kmodimage.Order) (string, error) {
		return puller.Pull(context.Background(), order)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "kmod-pull:", err)
		os.Exit(1)
	}
}
