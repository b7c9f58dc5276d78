package bench_test

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/compression"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/worker/imagecache"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	"github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

// largeLayer has 1 GiB that does not compress, all of it needed, and nearly as many other files as an image may have.
func largeLayer() (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	go func() {
		archive := tar.NewWriter(writer)
		for i := range 190_000 {
			_ = archive.WriteHeader(&tar.Header{Name: fmt.Sprintf("usr/share/%d/some-file-%d", i/50, i)})
		}
		_ = archive.WriteHeader(&tar.Header{Name: "opt/large.ko", Size: 1 << 30})
		_, _ = io.CopyN(archive, rand.NewChaCha8([32]byte{}), 1<<30)
		writer.CloseWithError(archive.Close())
	}()
	return reader, nil
}

// BenchmarkPullLargeImage measures the peak memory of the shipped bin/kmod-pull.
func BenchmarkPullLargeImage(b *testing.B) {
	for _, format := range []compression.Compression{compression.GZip, compression.ZStd} {
		b.Run(string(format), func(b *testing.B) {
			RegisterTestingT(b)
			onDisk := registry.WithBlobHandler(registry.NewDiskBlobHandler(b.TempDir()))
			server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0)), onDisk))
			defer server.Close()
			ref := kit.Must(name.NewTag(server.Listener.Addr().String() + "/large:1"))
			layer := kit.Must(tarball.LayerFromOpener(largeLayer, tarball.WithCompression(format)))
			Expect(remote.Write(ref, kit.Must(mutate.AppendLayers(empty.Image, layer)))).To(Succeed())
			peak := 0.0
			for b.Loop() {
				request := imagecache.Request{Reference: ref.Name(), Paths: []string{"/opt"}, Insecure: true}
				job := imagecache.Job{Dir: filepath.Join(b.TempDir(), "root"), Request: request}
				peak = max(peak, peakMiB(b, job))
				Expect(kit.Must(os.Stat(filepath.Join(job.Dir, "opt/large.ko"))).Size()).To(BeEquivalentTo(1 << 30))
			}
			b.ReportMetric(peak, "MiB-peak")
		})
	}
}

// peakMiB samples the process's own high-water mark: its rusage would include this process's memory.
func peakMiB(b *testing.B, job imagecache.Job) float64 {
	cmd := exec.CommandContext(b.Context(), kit.Must(cluster.FindCheckout()).Path("bin", "kmod-pull"))
	cmd.Stdin = bytes.NewReader(kit.Must(json.Marshal(imagecache.Order{Job: job})))
	Expect(cmd.Start()).To(Succeed())
	pattern, kib := regexp.MustCompile(`VmHWM:\s+(\d+)`), 0.0
	for ; ; time.Sleep(5 * time.Millisecond) {
		match := pattern.FindSubmatch(kit.Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))))
		if match == nil {
			Expect(cmd.Wait()).To(Succeed())
			return kib / 1024
		}
		kib = kit.Must(strconv.ParseFloat(string(match[1]), 64))
	}
}
