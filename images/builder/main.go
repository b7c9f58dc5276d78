// Command builder builds or signs one kmod image, in the pod of a Job.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/internal/builder"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	pod := &builder.Pod{Root: "/", Log: os.Stdout, Build: builder.Buildah}
	message, err := pod.Run(ctx)
	stop()
	// If the file cannot be written, the kubelet uses the end of the log as the message.
	_ = os.WriteFile(corev1.TerminationMessagePathDefault, []byte(message), 0o600)
	if err != nil {
		os.Exit(1)
	}
}
