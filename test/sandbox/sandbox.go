// Package sandbox runs the module on a real control plane, with simulated nodes.
package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kernelmodules/kernel-modules/test/cluster"
	"github.com/kernelmodules/kernel-modules/test/sim"
)

// Kernel is the release that the sandbox's own nodes report.
const Kernel = "6.8.0-45-generic"

// Sandbox is a running sandbox.
type Sandbox struct {
	*cluster.Cluster
	Fleet   *sim.Fleet
	stop    func()
	webhook sync.WaitGroup
}

// Release returns a release whose images are never pulled. Each version has its own digests.
func Release(version string) cluster.Release {
	digests := map[string]string{}
	for _, image := range []string{"worker", "webhook", "builder"} {
		digests[image] = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image+version)))
	}
	return cluster.Release{Registry: "registry.invalid/modules", Digests: digests}
}

// Up starts a sandbox in an empty directory, and returns once the module is ready.
func Up(ctx context.Context, dir string, nodes int, release cluster.Release) (_ *Sandbox, err error) {
	c, err := cluster.Up(ctx, cluster.Options{Dir: dir})
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Sandbox{Cluster: c, stop: stop}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	if err := s.addNodes(ctx, nodes); err != nil {
		return nil, err
	}
	file, err := os.Create(filepath.Join(dir, "logs", "nodes.log"))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(running, func() { _ = file.Close() })
	log := slog.New(slog.NewTextHandler(file, nil))
	s.webhook.Go(func() { (&webhookHost{Cluster: c}).run(running, log) })
	if err := c.Install(ctx, release); err != nil {
		return nil, err
	}
	if s.Fleet, err = sim.StartFleet(running, c.Config(cluster.Simulator), log); err != nil {
		return nil, err
	}
	if err := c.WaitForWorkers(ctx, nodes); err != nil {
		return nil, err
	}
	return s, c.WaitUntilReady(ctx)
}

func (s *Sandbox) addNodes(ctx context.Context, count int) error {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error {
			_, err := s.Core.CoreV1().Nodes().Create(ctx, Node(fmt.Sprintf("node-%d", i), Kernel), metav1.CreateOptions{})
			return err
		})
	}
	return group.Wait()
}

// Node returns a Node that is ready.
func Node(name, kernel string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: fmt.Sprintf("%.62s", name), corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		}},
		Status: corev1.NodeStatus{
			NodeInfo:   corev1.NodeSystemInfo{KernelVersion: kernel, BootID: string(uuid.NewUUID()), OperatingSystem: "linux", Architecture: "amd64"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "Simulated"}},
		},
	}
}

// Stop ends the nodes and the control plane.
func (s *Sandbox) Stop() {
	s.stop()
	s.webhook.Wait()
	s.Cluster.Stop()
}
