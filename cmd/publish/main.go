// Command publish pushes the dist directory that it is in to a registry, with the logins of Docker's or Podman's config.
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

func main() {
	program, _ := os.Executable()
	p := &dist.Publication{Log: os.Stdout}
	flag.StringVar(&p.Dir, "dist", filepath.Dir(program), "the directory that make dist wrote")
	flag.StringVar(&p.Repository, "repo", "", "where to push, such as registry.example.com/modules")
	flag.StringVar(&p.Channel, "channel", "stable", "the Deckhouse release channel")
	flag.BoolVar(&p.TLS.Insecure, "insecure", false, "allow plain HTTP")
	if flag.Parse(); !strings.Contains(strings.Trim(p.Repository, "/"), "/") || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "error: give a registry with a path in it, as --repo or as make's REPO: registry.example.com/modules")
		os.Exit(2)
	}
	chart, err := p.Publish(context.Background())
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println("wrote", chart)
}
