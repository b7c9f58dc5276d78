// Command assemble writes the images and the chart for make dist.
package main

import (
	"flag"
	"log"

	"github.com/kernelmodules/kernel-modules/internal/dist"
)

func main() {
	var sources dist.Sources
	flag.StringVar(&sources.Bin, "bin", "bin", "the directory that make build wrote")
	flag.StringVar(&sources.Debian, "debian", "", "the directory that hack/setup-image-files.sh prints")
	out := flag.String("out", "dist", "the directory to fill")
	flag.Parse()
	if err := sources.Assemble(".", *out); err != nil {
		log.Fatal(err)
	}
}
