// Package chartjob is what the Jobs of the standalone chart run. It is part of the hooks' program, which starts far sooner than the operator.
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
	"github.com/kernelmodules/kernel-modules/internal/kubeconfig"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// hopeless is how long an image may fail before the wait ends early. The kubelet has tried three times by then.
const hopeless = 40 * time.Second

// Run runs "wait", "disable" or "nothing", which only shows that the image runs.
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

// waitUntilReady returns once a Module can be applied, or else with what is in the way.
func waitUntilReady(ctx context.Context, valuesFile, deployment string, timeout time.Duration) error {
	release, err := values.ReadFile(valuesFile)
	if err != nil {
		return err
	}
	if _, err := release.Images(); err != nil {
		return err
	}
	failingSince := time.Now()
	return poll(ctx, timeout, func(ctx context.Context, c lifecycle.Cluster) (bool, error) {
		err := c.Installed(ctx, release, deployment)
		if err == nil || !lifecycle.IsImageFailure(err) {
			failingSince = time.Now()
		}
		return err == nil || statusmsg.ReasonOf(err, "") == lifecycle.ReasonInvalidSettings || time.Since(failingSince) > hopeless, err
	})
}

// disable returns once the module has removed its workloads, labels and finalizers.
func disable(ctx context.Context, timeout time.Duration) error {
	return poll(ctx, timeout, func(ctx context.Context, c lifecycle.Cluster) (bool, error) {
		err := c.Disable(ctx)
		return err == nil, err
	})
}

// poll returns what check last said.
func poll(ctx context.Context, timeout time.Duration, check func(context.Context, lifecycle.Cluster) (final bool, err error)) error {
	core, err := kubeconfig.Connect()
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(timeout); ; {
		final, err := check(ctx, lifecycle.Cluster{Core: core})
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
