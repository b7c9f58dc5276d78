package operator

import (
	"context"
	"fmt"
	"time"

	"github.com/kernelmodules/kernel-modules/internal/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/reason"
	"github.com/kernelmodules/kernel-modules/internal/values"
)

// This file is what the chart's hooks run.

// hopeless is how long an image may fail before the wait ends early. The kubelet has tried three times by then.
const hopeless = 40 * time.Second

// WaitUntilReady returns once a Module can be applied, or else with what is in the way.
func WaitUntilReady(ctx context.Context, valuesFile, deployment string, timeout time.Duration) error {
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
		return err == nil || reason.Of(err, "") == lifecycle.ReasonInvalidSettings || time.Since(failingSince) > hopeless, err
	})
}

// Disable returns once the module has removed its workloads, labels and finalizers.
func Disable(ctx context.Context, timeout time.Duration) error {
	return poll(ctx, timeout, func(ctx context.Context, c lifecycle.Cluster) (bool, error) {
		err := c.Disable(ctx)
		return err == nil, err
	})
}

// poll returns what check last said.
func poll(ctx context.Context, timeout time.Duration, check func(context.Context, lifecycle.Cluster) (final bool, err error)) error {
	core, err := connect()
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
