// Package operator configures addon-operator from a ModuleConfig, as Deckhouse does.
package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/flant/addon-operator/pkg/kube_config_manager/config"
	"github.com/flant/addon-operator/pkg/utils"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
)

// resync is how soon a status that could not be written is tried again.
const resync = 10 * time.Second

// Backend is addon-operator's source of configuration.
type Backend struct {
	client rest.Interface
	judge  *Judge
}

// NewBackend returns a Backend for the module that judge knows.
func NewBackend(restConfig *rest.Config, judge *Judge) (*Backend, error) {
	client, _, err := kube.NewREST(restConfig, deckhouse.GroupVersion, deckhouse.AddToScheme)
	return &Backend{client: client, judge: judge}, err
}

// LoadConfig returns the configuration to start with. It fails rather than guess:
// the engine would uninstall a module that it took for disabled.
func (b *Backend) LoadConfig(ctx context.Context, _ ...string) (*config.KubeConfig, error) {
	var list deckhouse.ModuleConfigList
	err := b.client.Get().Resource(deckhouse.Resource).Param("fieldSelector", ours().String()).Do(ctx).Into(&list)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("the ModuleConfig CRD is not installed: %w", err)
	} else if err != nil {
		return nil, err
	}
	if len(list.Items) == 0 {
		return engineConfig(nil, utils.Values{}), nil
	}
	return b.evaluate(ctx, &list.Items[0])
}

// StartInformer passes on each change of the ModuleConfig. The engine drops those that change nothing.
func (b *Backend) StartInformer(ctx context.Context, events chan config.Event) {
	send := func(c *config.KubeConfig) {
		select {
		case events <- config.Event{Key: settings.ModuleName, Config: c, Op: config.EventUpdate}:
		case <-ctx.Done():
		}
	}
	changed := func(object any) {
		if moduleConfig, ok := object.(*deckhouse.ModuleConfig); ok {
			if c, err := b.evaluate(ctx, moduleConfig); err != nil {
				slog.Error("cannot read the ModuleConfig", "error", err)
			} else {
				send(c)
			}
		}
	}
	_, controller := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(b.client, deckhouse.Resource, "", ours()),
		ObjectType:    &deckhouse.ModuleConfig{},
		ResyncPeriod:  resync,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    changed,
			UpdateFunc: func(_, object any) { changed(object) },
			DeleteFunc: func(any) { send(engineConfig(nil, utils.Values{})) },
		},
	})
	go controller.Run(ctx.Done())
}

// SaveConfigValues refuses: the settings are the administrator's.
func (b *Backend) SaveConfigValues(context.Context, string, utils.Values) (string, error) {
	return "", errors.New("hooks cannot change a ModuleConfig")
}

func ours() fields.Selector {
	return fields.OneTermEqualSelector("metadata.name", settings.ModuleName)
}

// evaluate records the verdict before the engine acts on it, so that the settings in force are always the recorded ones.
func (b *Backend) evaluate(ctx context.Context, moduleConfig *deckhouse.ModuleConfig) (*config.KubeConfig, error) {
	status := b.judge.Status(moduleConfig)
	if !equality.Semantic.DeepEqual(status, moduleConfig.Status) {
		patch := kube.Guarded(moduleConfig.ResourceVersion).Set("/status", status)
		err := b.client.Patch(types.JSONPatchType).Resource(deckhouse.Resource).Name(moduleConfig.Name).SubResource("status").Body(patch.JSON()).Do(ctx).Error()
		if err != nil {
			return nil, err
		}
	}
	values, err := valuesOf(status.AcceptedSettings)
	return engineConfig(moduleConfig.Spec.Enabled, values), err
}

func engineConfig(enabled *bool, values utils.Values) *config.KubeConfig {
	module := utils.NewModuleConfig(settings.ModuleName, values)
	module.IsEnabled = enabled
	c := config.NewConfig()
	c.Modules[settings.ModuleName] = &config.ModuleKubeConfig{ModuleConfig: *module, Checksum: module.Checksum()}
	return c
}
