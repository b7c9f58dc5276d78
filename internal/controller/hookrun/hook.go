// Package hookrun holds what every hook's handler needs around it.
package hookrun

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/deckhouse/module-sdk/pkg"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kernelmodules/kernel-modules/internal/controller/apply"
	"github.com/kernelmodules/kernel-modules/internal/controller/forge"
	"github.com/kernelmodules/kernel-modules/internal/controller/lifecycle"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/kubeconfig"
)

const requestTimeout = 30 * time.Second

// Run is one run of a hook.
type Run struct {
	*pkg.HookInput
	// Current holds the values as the run found them.
	Current   *values.Values
	Cluster   *snapshot.Cluster
	Writer    *apply.Writer
	Lifecycle lifecycle.Cluster

	lock *os.File
}

// OnDeckhouse reports whether the hooks run under Deckhouse, and not under this project's operator.
func OnDeckhouse() bool {
	return os.Getenv(settings.OwnOperatorVariable) == ""
}

// Handler gives handle its input and its clients, and turns a panic into an
// error: the SDK would report success, and Helm would go on without the hook's values.
func Handler(handle func(context.Context, *Run) error) pkg.ReconcileFunc {
	return func(ctx context.Context, input *pkg.HookInput) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		run := &Run{HookInput: input}
		// The engine's directory for a run's files is the one place that every run shares and may write.
		lock := filepath.Join(filepath.Dir(os.Getenv("BINDING_CONTEXT_PATH")), settings.ModuleName+".lock")
		if run.lock, err = os.OpenFile(lock, os.O_CREATE|os.O_RDONLY, 0o600); err != nil {
			return err
		}
		defer run.lock.Close()
		if err := run.flock(syscall.LOCK_SH); err != nil {
			return err
		}
		if run.Current, err = values.Read(input.Values); err != nil {
			return err
		}
		if run.Cluster, err = snapshot.Read(input.Snapshots); err != nil {
			return err
		}
		if err := run.connect(); err != nil {
			return err
		}
		return handle(ctx, run)
	}
}

// WaitForOtherRuns returns when every other run has ended. Disabling the module does not wait for them.
func (r *Run) WaitForOtherRuns() error {
	return r.flock(syscall.LOCK_EX)
}

func (r *Run) flock(how int) error {
	return syscall.Flock(int(r.lock.Fd()), how)
}

// Set sets a value, unless the run found it so. The engine would drop that patch too, but only after applying it to a copy of all values.
func (r *Run) Set(path string, value any) {
	var wanted any
	data, err := json.Marshal(value)
	if found, ok := r.Values.GetOk(path); !ok || err != nil || json.Unmarshal(data, &wanted) != nil || !reflect.DeepEqual(found.Value(), wanted) {
		r.Values.Set(path, value)
	}
}

// Retry logs an error that the next scheduled run may get past. Returning it would block the hook's queue.
func (r *Run) Retry(err error, doing string) {
	if err != nil {
		r.Logger.Warn("cannot "+doing+"; the next run tries again", "error", err.Error())
	}
}

func (r *Run) connect() error {
	config, err := kubeconfig.Load()
	if err != nil {
		return err
	}
	// Writes are limited by their concurrency, not by a rate.
	config.QPS, config.Timeout, config.UserAgent, config.WarningHandler = -1, requestTimeout, "kernel-modules-hooks", rest.NoWarnings{}
	if r.Lifecycle.Core, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	r.Writer, err = apply.NewWriter(config, r.Lifecycle.Core, r.Logger)
	return err
}

// Forge returns what makes images. The release's images are known once the run may write.
func (r *Run) Forge() *forge.Forge {
	images, _ := r.Current.Images()
	builds := &r.Current.Builds
	return &forge.Forge{Writer: r.Writer, Core: r.Lifecycle.Core, Log: r.Logger, Settings: &imageplan.Settings{
		Image: images.Builder, Architectures: r.Current.Architectures, DockerConfig: r.Current.Registry.DockerCfg, Network: r.Current.Network, Spoke: r.Current.Role == values.RoleSpoke,
		Timeout: builds.Timeout.Duration, KeepFinished: builds.KeepFinishedJobs.Duration, Resources: builds.Resources,
	}}
}

// Sees reports whether a binding's snapshot has anything in it.
func (r *Run) Sees(binding pkg.KubernetesConfig) bool {
	return len(r.Snapshots.Get(binding.Name)) > 0
}

// IsBeforeHelm reports whether the run is in the main queue. The SDK does not pass that on, and the engine writes it first.
func (r *Run) IsBeforeHelm() bool {
	file, err := os.Open(os.Getenv("BINDING_CONTEXT_PATH"))
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 64))
	return bytes.Contains(head, []byte(`"beforeHelm"`))
}
