// Command kubectl-kmod is the kubectl plugin for kernel Modules.
package main

import (
	"os"

	"github.com/kernelmodules/kernel-modules/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
