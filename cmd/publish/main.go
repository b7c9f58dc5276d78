// Command publish pushes a dist directory to a registry. By default, that is the directory that holds the program.
// It takes the registry's credentials from Docker's or Podman's config file.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/dist"
)

const usageError = "error: give a registry with a path in it, as --repo or as make's REPO: registry.example.com/modules"

func main() {
	program, _ := os.Executable()
	p := &dist.Publication{Log: os.Stdout}
	flag.StringVar(&p.Dir, "dist", filepath.Dir(program), "the directory that make dist wrote")
	flag.StringVar(&p.Repository, "repo", "", "where to push, such as registry.example.com/modules")
	flag.StringVar(&p.Channel, "channel", "stable", "the Deckhouse release channel")
	flag.BoolVar(&p.TLS.Insecure, "insecure", false, "allow plain HTTP")
	flag.Parse()
	hasPath := strings.Contains(strings.Trim(p.Repository, "/"), "/")
	if !hasPath || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, usageError)
		os.Exit(2)
	}
	chart, err := p.Publish(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println("wrote", chart)
}
