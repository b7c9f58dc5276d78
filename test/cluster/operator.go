package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
)

const moduleConfig = `apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: kernel-modules
spec:
  enabled: true
`

const (
	operatorNamespace = "kernel-modules-operator"
	moduleConfigPath  = "/apis/deckhouse.io/v1alpha1/moduleconfigs/kernel-modules"
)

// Install enables the module, starts the operator, and waits until the module has been installed.
func (c *Cluster) Install(ctx context.Context, release Release) error {
	_, err := c.Kubectl(ctx, "", "create", "-f", c.Checkout.Path("deploy", "crds"))
	if err != nil {
		return err
	}
	role := "kernel-modules-operator"
	if release.Engine == "" {
		_, err = c.Kubectl(ctx, "", "create", "-f", c.Checkout.Path("deploy", "templates", "role.yaml"))
	} else {
		role = "cluster-admin" // Deckhouse has this role too.
		err = c.installDeckhouse(ctx)
	}
	if err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "", "create", "clusterrolebinding", "operator",
		"--clusterrole="+role, "--user="+OperatorUser)
	if err != nil {
		return err
	}
	if err := c.applyOnceServed(ctx, moduleConfig); err != nil {
		return err
	}
	return c.StartOperator(ctx, release)
}

// applyOnceServed applies an object whose CRD has just been created.
func (c *Cluster) applyOnceServed(ctx context.Context, object string) error {
	return c.processes[apiServer].WaitFor(ctx, "a CRD", startTimeout, func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, object, "apply", "-f", "-")
		return err
	})
}

// StartOperator starts the operator, and waits until it has run the module once.
func (c *Cluster) StartOperator(ctx context.Context, release Release) error {
	if err := c.LaunchOperator(ctx, release); err != nil {
		return err
	}
	return c.operator.WaitFor(ctx, "the operator", startTimeout, func(ctx context.Context) error {
		_, err := c.OperatorGet(ctx, "/readyz")
		return err
	})
}

// LaunchOperator stops any running operator and starts a new one. It does not wait until that is ready.
func (c *Cluster) LaunchOperator(ctx context.Context, release Release) (err error) {
	c.StopOperator()
	c.release = release
	bin := cmp.Or(release.Bin, c.Checkout.Path("bin"))
	// nelm reads ~/.kube/config whatever the environment says.
	kubeconfig := filepath.Join(c.Dir, "home", ".kube", "config")
	if err := errors.Join(c.writeModule(&release, bin), c.WriteKubeconfig(OperatorUser, kubeconfig)); err != nil {
		return err
	}
	c.operatorPort, err = FreePort()
	if err != nil {
		return err
	}
	program, namespace, modules := filepath.Join(bin, "operator"), operatorNamespace, filepath.Join(c.Dir, "modules")
	env := []string{"USE_NELM=" + strconv.FormatBool(release.Nelm), "LEADER_ELECT=" + strconv.FormatBool(release.Elect)}
	if release.Engine != "" {
		program, namespace, modules = release.Engine, deckhouseNamespace, filepath.Join(c.Dir, "deckhouse")+":"+modules
		env = []string{
			"USE_NELM=true", "ADDON_OPERATOR_CRD_EXTRA_LABELS=heritage=deckhouse",
			"ADDON_OPERATOR_CONFIG_MAP=" + engineConfigMap,
		}
	}
	manifest := "{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}"
	if _, err := c.Kubectl(ctx, manifest, "apply", "-f", "-"); err != nil {
		return err
	}
	if release.Engine != "" {
		c.stopBridge, err = c.startConfigBridge(ctx)
		if err != nil {
			return err
		}
	}
	// These are flags, because their environment variables have different names in different versions of the engine.
	args := []string{"start", "--modules-dir=" + modules, "--global-hooks-dir=" + filepath.Join(c.Dir, "global-hooks")}
	tmp := filepath.Join(c.Dir, "tmp")
	c.operator, err = Start(c.Dir, append(env,
		"KUBECONFIG="+kubeconfig, "KUBE_CONFIG="+kubeconfig, "KUBE_CLIENT_QPS=50", "KUBE_CLIENT_BURST=100",
		"ADDON_OPERATOR_NAMESPACE="+namespace, "LOG_LEVEL=info",
		"ADDON_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "ADDON_OPERATOR_LISTEN_PORT="+c.operatorPort,
		"TMPDIR="+tmp, "ADDON_OPERATOR_TMP_DIR="+tmp, "DEBUG_UNIX_SOCKET=tmp/debug.socket",
	), program, args...)
	return err
}

// writeModule lays out a release's files.
// The module is a copy, so that a sandbox keeps running while make rebuilds bin/.
func (c *Cluster) writeModule(release *Release, bin string) error {
	if source := cmp.Or(release.ModulesDir, filepath.Join(bin, "modules")); source != c.modulesFrom {
		dir := filepath.Join(c.Dir, "modules")
		if err := errors.Join(os.RemoveAll(dir), os.CopyFS(dir, os.DirFS(source))); err != nil {
			return fmt.Errorf("run make build first: %w", err)
		}
		c.modulesFrom = source
	}
	values, err := release.Values()
	if err != nil {
		return err
	}
	return WriteFiles(c.Dir, map[string]string{
		"modules/values.yaml": values, "deckhouse/values.yaml": c.deckhouseValues(),
		"global-hooks/.keep": "", "tmp/.keep": "",
	})
}

// StopOperator kills the operator and any hook that it runs.
func (c *Cluster) StopOperator() {
	if c.stopBridge != nil {
		c.stopBridge()
	}
	c.operator.Stop()
	c.operator, c.stopBridge = nil, nil
}

// HookRuns reads from the operator's metrics how often the hooks with this in their name
// have run for a kind of binding.
func (c *Cluster) HookRuns(ctx context.Context, hook, binding string) (int, error) {
	metrics, err := c.OperatorGet(ctx, "/metrics")
	labels := `.*binding="` + binding + `",hook="[^"]*` + hook + `.*`
	pattern := regexp.MustCompile(`module_hook_run_seconds_count\{` + labels + `\} (\d+)`)
	runs := 0
	for _, match := range pattern.FindAllStringSubmatch(metrics, -1) {
		count, _ := strconv.Atoi(match[1])
		runs += count
	}
	return runs, err
}

// OperatorGet fetches a page of the operator, such as /metrics.
func (c *Cluster) OperatorGet(ctx context.Context, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:"+c.operatorPort+path, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", path, strings.TrimSpace(string(body)))
	}
	return string(body), err
}

// WaitForWorkers waits until at least atLeast nodes run a worker, and every worker is current and ready.
func (c *Cluster) WaitForWorkers(ctx context.Context, atLeast int) error {
	timeout := startTimeout + time.Duration(atLeast)*100*time.Millisecond
	return c.operator.WaitFor(ctx, "the workers", timeout, func(ctx context.Context) error {
		workers, err := c.Core.AppsV1().DaemonSets(v1beta1.Namespace).Get(ctx, "worker", metav1.GetOptions{})
		if err != nil {
			return err
		}
		s := &workers.Status
		allReady := min(s.NumberReady, s.UpdatedNumberScheduled) >= s.DesiredNumberScheduled
		if s.ObservedGeneration < workers.Generation || int(s.DesiredNumberScheduled) < atLeast || !allReady {
			return fmt.Errorf("%d of %d are ready%s", s.NumberReady, s.DesiredNumberScheduled, c.lastWarning(ctx))
		}
		return nil
	})
}

// Readiness returns the readiness that kernel-modules reports, or an empty condition if it has reported none.
// That is the ModuleConfig's Ready condition, or under a stock engine the result of the readiness probe.
func (c *Cluster) Readiness(ctx context.Context) (metav1.Condition, error) {
	if c.stopBridge != nil {
		return c.probeResult(ctx)
	}
	config, err := c.moduleConfig(ctx)
	ready := meta.FindStatusCondition(config.Status.Conditions, deckhouse.ConditionReady)
	return ptr.Deref(ready, metav1.Condition{}), err
}

// moduleConfig reads the ModuleConfig. If that fails, it returns an empty one, and not nil, with the error.
func (c *Cluster) moduleConfig(ctx context.Context) (*deckhouse.ModuleConfig, error) {
	config := &deckhouse.ModuleConfig{}
	return config, c.get(ctx, moduleConfigPath, config)
}

func (c *Cluster) get(ctx context.Context, path string, into any) error {
	data, err := c.KMM.Get().AbsPath(path).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

// WaitUntilReady waits until the module says that it is ready.
func (c *Cluster) WaitUntilReady(ctx context.Context) error {
	return c.operator.WaitFor(ctx, "the module to be ready", startTimeout, func(ctx context.Context) error {
		ready, err := c.Readiness(ctx)
		if err == nil && ready.Status != metav1.ConditionTrue {
			err = errors.New(ready.Message + c.lastWarning(ctx))
		}
		return err
	})
}

func (c *Cluster) lastWarning(ctx context.Context) string {
	warnings := metav1.ListOptions{FieldSelector: "type=Warning"}
	events, err := c.Core.CoreV1().Events(v1beta1.Namespace).List(ctx, warnings)
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return "; " + events.Items[len(events.Items)-1].Message
}
