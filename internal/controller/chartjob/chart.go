// Package chartjob is what the Jobs of the Helm chart run, in a cluster without Deckhouse.
// It is part of the hooks' program, because that starts much faster than the operator's.
package chartjob

import (
	"context"
	"flag"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/kernelmodules/kernel-modules/internal/controller/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/kube/kubeclient"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// imageFailureTimeout is how long an image may keep failing before the wait gives up.
// The kubelet has tried three times by then.
const imageFailureTimeout = 40 * time.Second

// Run runs one of the commands "wait", "disable" and "nothing". The last only shows that the image can be pulled.
func Run(args []string) error {
	flags := flag.NewFlagSet("chart", flag.ExitOnError)
	valuesFile := flags.String("values", "", "the values file that names the images")
	deployment := flags.String("deployment", "", "the operator's Deployment, as namespace/name")
	timeout := flags.Duration("timeout", 4*time.Minute, "how long to wait")
	_ = flags.Parse(args)

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	switch flags.Arg(0) {
	case "wait":
		return waitUntilReady(ctx, *valuesFile, *deployment, *timeout)
	case "disable":
		return disable(ctx, *timeout)
	case "nothing":
		return nil
	}
	return fmt.Errorf("%q is not wait, disable or nothing", flags.Arg(0))
}

// waitUntilReady returns nil once a Module can be applied. If that does not happen, it returns the reason.
func waitUntilReady(ctx context.Context, valuesFile, deployment string, timeout time.Duration) error {
	release, err := values.ReadFile(valuesFile)
	if err != nil {
		return err
	}
	if _, err := release.Images(); err != nil {
		return err
	}
	failingSince := time.Now()
	return poll(ctx, timeout, func(c lifecycle.Cluster) (bool, error) {
		err := c.Installed(ctx, release, deployment)
		if err == nil || !lifecycle.IsImageFailure(err) {
			failingSince = time.Now()
		}
		invalidSettings := statusmsg.ReasonOf(err, "") == lifecycle.ReasonInvalidSettings
		return err == nil || invalidSettings || time.Since(failingSince) > imageFailureTimeout, err
	})
}

// disable returns once the module has removed its workloads, labels and finalizers.
func disable(ctx context.Context, timeout time.Duration) error {
	return poll(ctx, timeout, func(c lifecycle.Cluster) (bool, error) {
		err := c.Disable(ctx)
		return err == nil, err
	})
}

// poll calls check every second until its answer is final or the time is up. It returns check's last error.
func poll(ctx context.Context, timeout time.Duration, check func(lifecycle.Cluster) (final bool, err error)) error {
	client, err := kubeclient.Connect()
	if err != nil {
		return err
	}
	deadline := time.Now().Add(timeout)
	for {
		final, err := check(lifecycle.Cluster{Client: client})
		if final {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", timeout, err)
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}
