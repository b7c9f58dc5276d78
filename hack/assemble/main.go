// Command assemble writes the images and the chart for make dist.
package main

import (
	"flag"
	"log"

	"github.com/kernelmodules/kernel-modules/internal/dist"
)

func main() {
	var sources dist.Sources
	flag.StringVar(&sources.Bin, "bin", "bin", "what make build wrote")
	flag.StringVar(&sources.Debian, "debian", "", "what hack/setup-image-files.sh prints")
	out := flag.String("out", "dist", "the directory to fill")
	flag.Parse()
	if err := sources.Assemble(".", *out); err != nil {
		log.Fatal(err)
	}
}
