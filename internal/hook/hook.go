// Package hook holds what every hook's handler needs around it.
package hook

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/deckhouse/module-sdk/pkg"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kernelmodules/kernel-modules/internal/apply"
	"github.com/kernelmodules/kernel-modules/internal/snapshot"
)

// Run is one run of a hook.
type Run struct {
	*pkg.HookInput
	Cluster *snapshot.Cluster
	Writer  *apply.Writer
}

// Handler gives handle its snapshots and its clients, and turns a panic into an
// error: the SDK would report success, and Helm would go on without the hook's values.
func Handler(handle func(context.Context, *Run) error) pkg.ReconcileFunc {
	return func(ctx context.Context, input *pkg.HookInput) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		run := &Run{HookInput: input}
		if run.Cluster, err = snapshot.Read(input.Snapshots); err != nil {
			return err
		}
		// The file that KUBECONFIG names, or else the pod's own cluster. Never the one in the home directory.
		rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: os.Getenv(clientcmd.RecommendedConfigPathEnvVar)}
		config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{}).ClientConfig()
		if err != nil {
			return err
		}
		if run.Writer, err = apply.NewWriter(config, input.Logger); err != nil {
			return err
		}
		return handle(ctx, run)
	}
}
