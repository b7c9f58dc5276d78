// Command kmod-pull pulls and unpacks one image. The worker runs it, writes an order to its standard input, and reads
// the answer from its standard output.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/kernelmodules/kernel-modules/internal/oci/unpack"
	"github.com/kernelmodules/kernel-modules/internal/worker/env"
	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/internal/worker/pull"
)

func main() {
	debug.SetMemoryLimit(64 << 20)
	puller := &pull.Puller{
		HostRoot:   env.HostRoot,
		ArchiveDir: os.Getenv(env.ArchiveDir),
		ECR:        pull.ECR{RoleARN: os.Getenv(env.RoleARN), TokenFile: os.Getenv(env.TokenFile)},
		Limits:     unpack.DefaultLimits,
	}
	err := imagecache.Serve(os.Stdin, os.Stdout, func(order imagecache.Order) (string, error) {
		return puller.Pull(context.Background(), order)
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "kmod-pull:", err)
		os.Exit(1)
	}
}
