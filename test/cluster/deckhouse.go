package cluster

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/flant/addon-operator/pkg/utils"
	"github.com/flant/addon-operator/pkg/values/validation"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
)

// This file stands in for what Deckhouse adds around a stock addon-operator: the global values,
// the ModuleConfig, and the Module object that the readiness probe reports on.

//go:embed deckhouse.yaml
var deckhouseObjects string

const (
	deckhouseNamespace = "d8-system"
	// engineConfigMap is where a stock engine reads its configuration.
	engineConfigMap     = "addon-operator"
	deckhouseModulePath = "/apis/deckhouse.io/v1alpha1/modules/" + settings.ModuleName
	conditionIsReady    = "IsReady"
)

// deckhouseValues are those of a static cluster that Deckhouse has set up. A Release's Globals override them.
func (c *Cluster) deckhouseValues() string {
	return fmt.Sprintf(`global:
  deckhouseVersion: v1.77.0
  deckhouseEdition: CE
  clusterIsBootstrapped: true
  clusterConfiguration:
    apiVersion: deckhouse.io/v1
    kind: ClusterConfiguration
    clusterType: Static
    kubernetesVersion: "1.34"
    clusterDomain: cluster.local
    podSubnetCIDR: %[1]s
    serviceSubnetCIDR: %[2]s
  discovery:
    kubernetesVersion: 1.34.3
    clusterDomain: cluster.local
    podSubnet: %[1]s
    serviceSubnet: %[2]s
    clusterMasterCount: 3
    clusterControlPlaneIsHighlyAvailable: true
  modules: {placement: {}}
`, PodCIDR, c.ServiceCIDR)
}

// installDeckhouse creates Deckhouse's objects.
func (c *Cluster) installDeckhouse(ctx context.Context) error {
	if _, err := c.Kubectl(ctx, deckhouseObjects, "create", "-f", "-"); err != nil {
		return err
	}
	const module = "{apiVersion: deckhouse.io/v1alpha1, kind: Module, metadata: {name: " + settings.ModuleName + "}}"
	return c.applyOnceServed(ctx, module)
}

// configBridge copies the ModuleConfig into the engine's ConfigMap, and keeps the phase of Deckhouse's Module.
// Deckhouse's webhook refuses settings that break the schema.
// Here they are stored but not copied, and the ModuleConfig's status says why.
type configBridge struct {
	*Cluster
	schemas *validation.SchemaStorage
	// seen is the last spec that the bridge handled, as JSON.
	seen    string
	enabled bool
	// disabling is true from when the module is disabled until the engine has run its afterDeleteHelm hook.
	// deletes is the number of runs of that hook before the module was disabled.
	disabling bool
	deletes   int
}

// startConfigBridge returns once the ConfigMap is current. The function that it returns ends the copying.
func (c *Cluster) startConfigBridge(ctx context.Context) (stop func(), err error) {
	config, values, err := utils.ReadOpenAPIFiles(filepath.Join(c.Dir, "modules", settings.ModuleName, "openapi"))
	if err != nil {
		return nil, err
	}
	bridge := &configBridge{Cluster: c}
	bridge.schemas, err = validation.NewSchemaStorage(config, values)
	if err != nil {
		return nil, err
	}
	if err := bridge.sync(ctx); err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var done wait.Group
	done.Start(func() {
		wait.UntilWithContext(running, func(ctx context.Context) {
			if err := bridge.sync(ctx); err != nil && ctx.Err() == nil {
				fmt.Fprintln(os.Stderr, "copying the ModuleConfig to the engine:", err)
			}
		}, 200*time.Millisecond)
	})
	return func() { cancel(); done.Wait() }, nil
}

func (b *configBridge) sync(ctx context.Context) error {
	config, err := b.moduleConfig(ctx)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	spec, err := json.Marshal(config.Spec)
	if err != nil {
		return err
	}
	if string(spec) != b.seen {
		if err := b.admit(ctx, config); err != nil {
			return err
		}
		b.seen = string(spec)
	}
	if !b.disabling {
		return nil
	}
	deletes, err := b.HookRuns(ctx, "", "afterDeleteHelm")
	if err != nil || deletes == b.deletes {
		return err
	}
	err = b.setPhase(ctx, "Downloaded", v1beta1.ReasonDisabled)
	b.disabling = err != nil
	return err
}

func (b *configBridge) admit(ctx context.Context, config *deckhouse.ModuleConfig) error {
	message := ""
	if refusal := b.check(config.Spec.Settings); refusal != nil {
		message = "Deckhouse would refuse these settings: " + strings.Join(strings.Fields(refusal.Error()), " ")
	} else if err := b.copy(ctx, &config.Spec); err != nil {
		return err
	}
	if message == config.Status.Message {
		return nil
	}
	patch := kube.Patch{}.Set("/status", deckhouse.ModuleConfigStatus{Message: message})
	return b.KMM.Patch(types.JSONPatchType).AbsPath(moduleConfigPath, "status").Body(patch.JSON()).Do(ctx).Error()
}

// check validates settings only against the schema, as Deckhouse does.
func (b *configBridge) check(given *runtime.RawExtension) error {
	if given == nil {
		return nil
	}
	values, err := utils.NewValuesFromBytes(given.Raw)
	if err != nil {
		return err
	}
	return b.schemas.ValidateConfigValues("settings", utils.Values{"settings": values})
}

func (b *configBridge) copy(ctx context.Context, spec *deckhouse.ModuleConfigSpec) (err error) {
	enabled := ptr.Deref(spec.Enabled, false)
	switch {
	case enabled && !b.enabled:
		err = b.setPhase(ctx, "Reconciling", "Starting")
	case !enabled && b.enabled:
		b.deletes, err = b.HookRuns(ctx, "", "afterDeleteHelm")
	}
	if err != nil {
		return err
	}
	// A disabled module gets no keys at all, because addon-operator 1.24 misses a change of only the Enabled key.
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: engineConfigMap}, Data: map[string]string{}}
	if enabled {
		configMap.Data[settings.ValuesKey+"Enabled"] = "true"
	}
	if enabled && spec.Settings != nil {
		configMap.Data[settings.ValuesKey] = string(spec.Settings.Raw) // JSON is YAML
	}
	client := b.Core.CoreV1().ConfigMaps(deckhouseNamespace)
	_, err = client.Update(ctx, configMap, metav1.UpdateOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, configMap, metav1.CreateOptions{})
	}
	if err == nil {
		b.enabled, b.disabling = enabled, !enabled && (b.enabled || b.disabling)
	}
	return err
}

// setPhase marks Deckhouse's Module as not ready. In the phase Reconciling, the readiness probe then updates it.
func (c *Cluster) setPhase(ctx context.Context, phase, reason string) error {
	const patch = `{"status": {"phase": %q, "conditions": [
		{"type": %q, "status": "False", "message": "%s: the probe has not run"}]}}`
	return c.KMM.Patch(types.MergePatchType).AbsPath(deckhouseModulePath, "status").
		Body(fmt.Appendf(nil, patch, phase, conditionIsReady, reason)).Do(ctx).Error()
}

// probeResult returns the condition that the readiness probe keeps, with the reason that its message starts with.
func (c *Cluster) probeResult(ctx context.Context) (metav1.Condition, error) {
	var module struct {
		Status struct{ Conditions []metav1.Condition }
	}
	err := c.get(ctx, deckhouseModulePath, &module)
	ready := ptr.Deref(meta.FindStatusCondition(module.Status.Conditions, conditionIsReady), metav1.Condition{})
	ready.Reason, _, _ = strings.Cut(ready.Message, ": ")
	return ready, err
}
