// Package guest runs a real kernel in QEMU. Modules are loaded there, and never on the host.
package guest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kernelmodules/kernel-modules/test/cluster"
)

// The network of hack/in-netns.sh.
const (
	tapDevice    = "kmod-tap"
	agentAddress = "192.0.2.2:7000"
	// RegistryHost is the registry's address, for the host and for the guest.
	RegistryHost = "192.0.2.1:5000"
	// apiHost is the first Service address, so a pod reaches the API server without kube-proxy.
	apiHost     = "198.51.100.1"
	serviceCIDR = "198.51.100.0/24"
)

// NodeName is the guest's name as a host and as a Node.
const NodeName = "qemu"

const bootTimeout = 5 * time.Minute

// Series lists the kernels that a guest can boot.
var Series = []string{"6.1", "6.12"}

// Guest is a virtual machine whose disk lasts through reboots.
type Guest struct {
	// Series and Release name the kernel that it last booted.
	Series, Release string
	// Trusted is a certificate, as DER, whose signatures the kernel accepts from the next boot on. It may be nil.
	Trusted []byte

	dir, cache string
	qemu       *cluster.Process
	client     *http.Client
}

// newGuest prepares a guest whose disk also has files. It does not boot it.
func newGuest(ctx context.Context, checkout cluster.Checkout, dir, cache string, files map[string]string) (*Guest, error) {
	agent, err := os.ReadFile(checkout.Path("bin", "guest-agent"))
	if err != nil {
		return nil, fmt.Errorf("run make build first: %w", err)
	}
	files["usr/local/bin/guest-agent"] = string(agent)
	if err := cluster.WriteFiles(filepath.Join(dir, "initramfs", "overlay"), files); err != nil {
		return nil, err
	}
	pack := exec.CommandContext(ctx, "sh", "-ec", `
		cp --sparse=always "$1/disk/root.img" root.img
		cd initramfs
		chmod 755 overlay/usr/local/bin/*
		find overlay | "$1/debian/root/bin/busybox" cpio -o -H newc >../overlay.cpio`, "-", cache)
	pack.Dir = dir
	if output, err := pack.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("preparing the guest's disk: %w: %s", err, output)
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: time.Second}).DialContext}
	return &Guest{dir: dir, cache: cache, client: &http.Client{Transport: transport}}, nil
}

// ReleaseOf returns the release of one of the Series.
func (g *Guest) ReleaseOf(series string) string {
	release, _ := os.ReadFile(filepath.Join(g.cache, "debian", "kernels", series, "release"))
	return strings.TrimSpace(string(release))
}

// Module returns one of this repository's C modules, as built for one of the Series.
func (g *Guest) Module(series, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(g.cache, "kmods", series, name+".ko"))
}

// Busybox returns the host's path of a static busybox.
func (g *Guest) Busybox() string {
	return filepath.Join(g.cache, "debian", "root", "bin", "busybox")
}

// Boot starts the guest, or power-cycles it, into one of the Series.
func (g *Guest) Boot(ctx context.Context, series string) error {
	if g.qemu != nil && g.qemu.Exited() == nil {
		if _, err := g.Run(ctx, "sync"); err != nil {
			return err
		}
	}
	g.Stop()
	g.Series, g.Release = series, g.ReleaseOf(series)
	base, baseErr := os.ReadFile(filepath.Join(g.cache, "disk", "initramfs-"+series))
	overlay, overlayErr := os.ReadFile(filepath.Join(g.dir, "overlay.cpio"))
	padding := make([]byte, -len(base)&3) // the kernel reads archives that follow each other, each aligned to four bytes
	if err := errors.Join(baseErr, overlayErr, os.WriteFile(filepath.Join(g.dir, "initramfs.cpio"), bytes.Join([][]byte{base, padding, overlay}, nil), 0o600)); err != nil {
		return err
	}
	var flags []string
	var err error
	if g.Trusted != nil {
		if flags, err = g.uefiFlags(g.Trusted); err != nil {
			return err
		}
	}
	// /dev/kvm can exist and still hang a guest, so it is used only when asked for.
	// There is one CPU: with two emulated ones, the kernel now and then trips over its own code patching.
	g.qemu, err = cluster.Start(g.dir, nil, "qemu-system-x86_64", append(flags, "-accel", cmp.Or(os.Getenv("KMOD_QEMU_ACCEL"), "tcg"),
		"-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-smp", "1", "-m", "2048",
		"-kernel", filepath.Join(g.cache, "debian", "kernels", series, "boot", "vmlinuz-"+g.Release), "-initrd", "initramfs.cpio",
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check",
		"-drive", "file=root.img,format=raw,if=virtio,cache=unsafe",
		"-netdev", "tap,id=net,script=no,downscript=no,ifname="+tapDevice, "-device", "virtio-net-pci,netdev=net,romfile=")...)
	if err != nil {
		return err
	}
	return g.qemu.WaitFor(ctx, "the guest to boot", bootTimeout, func(ctx context.Context) error {
		_, err := g.Run(ctx, "true")
		return err
	})
}

// Halted is closed when the guest has stopped, as after a panic.
func (g *Guest) Halted() <-chan struct{} {
	return g.qemu.Done()
}

// Stop pulls the guest's plug.
func (g *Guest) Stop() {
	g.qemu.Stop()
}

// Run runs a shell script in the guest, and returns its trimmed output.
func (g *Guest) Run(ctx context.Context, script string) (string, error) {
	return g.RunWithInput(ctx, script, nil)
}

// RunWithInput is Run with a standard input.
func (g *Guest) RunWithInput(ctx context.Context, script string, stdin io.Reader) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+agentAddress+"/?script="+url.QueryEscape(script), stdin)
	if err != nil {
		return "", err
	}
	response, err := g.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	output := strings.TrimSpace(string(body))
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("in the guest, %q: %s", script, output)
	}
	return output, err
}
