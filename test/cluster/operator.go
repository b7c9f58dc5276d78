package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/operator/deckhouse"
)

const moduleConfig = `apiVersion: deckhouse.io/v1alpha1
kind: ModuleConfig
metadata:
  name: kernel-modules
spec:
  enabled: true
`

// Release is what the operator runs with.
type Release struct {
	// Registry is the base of the module's own images, and Digests are theirs by name.
	Registry string
	Digests  map[string]string
	// Overrides is YAML for the module's section of a values file.
	Overrides string
	// Nelm uses nelm in place of Helm, as recent Deckhouse does.
	Nelm bool
	// Globals is YAML for the global section of a values file, and RegistryValues for the rest of the module's registry.
	Globals, RegistryValues string
	// ModulesDir holds the module, if that is not to be the one that make build wrote.
	ModulesDir string
	// Elect has the operator wait for its Lease.
	Elect bool
}

// Install enables the module, starts the operator, and waits until the module has been installed.
func (c *Cluster) Install(ctx context.Context, release Release) error {
	if _, err := c.Kubectl(ctx, "", "create", "-f", c.Checkout.Path("deploy", "crds"), "-f", c.Checkout.Path("deploy", "templates", "role.yaml")); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "", "create", "clusterrolebinding", "operator", "--clusterrole=kernel-modules-operator", "--user="+OperatorUser); err != nil {
		return err
	}
	if err := c.processes[1].WaitFor(ctx, "the ModuleConfig CRD", startTimeout, func(ctx context.Context) error {
		_, err := c.Kubectl(ctx, moduleConfig, "apply", "-f", "-")
		return err
	}); err != nil {
		return err
	}
	// The sandbox keeps running from this copy while make rebuilds bin/.
	if err := os.CopyFS(filepath.Join(c.Dir, "modules"), os.DirFS(cmp.Or(release.ModulesDir, c.Checkout.Path("bin", "modules")))); err != nil {
		return fmt.Errorf("run make build first: %w", err)
	}
	return c.StartOperator(ctx, release)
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

// LaunchOperator starts the operator in place of the one that runs, and does not wait.
func (c *Cluster) LaunchOperator(ctx context.Context, release Release) error {
	c.StopOperator()
	values, err := release.Values()
	if err != nil {
		return err
	}
	// nelm reads ~/.kube/config whatever the environment says.
	kubeconfig := filepath.Join(c.Dir, "home", ".kube", "config")
	if err := errors.Join(c.WriteKubeconfig(OperatorUser, kubeconfig), WriteFiles(c.Dir, map[string]string{
		"modules/values.yaml": values, "global-hooks/.keep": "", "tmp/.keep": "",
	})); err != nil {
		return err
	}
	if c.operatorPort, err = FreePort(); err != nil {
		return err
	}
	const namespace = "kernel-modules-operator"
	if _, err := c.Kubectl(ctx, "{apiVersion: v1, kind: Namespace, metadata: {name: "+namespace+"}}", "apply", "-f", "-"); err != nil {
		return err
	}
	c.operator, err = Start(c.Dir, []string{
		"KUBECONFIG=" + kubeconfig, "KUBE_CONFIG=" + kubeconfig, "KUBE_CLIENT_QPS=50", "KUBE_CLIENT_BURST=100",
		"ADDON_OPERATOR_NAMESPACE=" + namespace, "ADDON_OPERATOR_LISTEN_ADDRESS=127.0.0.1", "ADDON_OPERATOR_LISTEN_PORT=" + c.operatorPort,
		"MODULES_DIR=" + filepath.Join(c.Dir, "modules"), "GLOBAL_HOOKS_DIR=" + filepath.Join(c.Dir, "global-hooks"),
		"TMPDIR=" + filepath.Join(c.Dir, "tmp"), "ADDON_OPERATOR_TMP_DIR=" + filepath.Join(c.Dir, "tmp"), "DEBUG_UNIX_SOCKET=tmp/debug.socket",
		"LOG_LEVEL=info", "USE_NELM=" + strconv.FormatBool(release.Nelm), "LEADER_ELECT=" + strconv.FormatBool(release.Elect),
	}, c.Checkout.Path("bin", "operator"), "start")
	return err
}

// Values returns the release as a values file.
func (r *Release) Values() (string, error) {
	digests, err := yaml.Marshal(r.Digests)
	indent := func(text, by string) string { return by + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n"+by) }
	return fmt.Sprintf("global:\n  modulesImages:\n    digests:\n      kernelModules:\n%s\n%s\nkernelModules:\n  registry:\n    base: %s\n%s\n%s\n",
		indent(string(digests), "        "), indent(r.Globals, "  "), r.Registry, indent(r.RegistryValues, "    "), indent(r.Overrides, "  ")), err
}

// StopOperator kills the operator and any hook that it runs.
func (c *Cluster) StopOperator() {
	c.operator.Stop()
	c.operator = nil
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
	return c.operator.WaitFor(ctx, "the workers", startTimeout+time.Duration(atLeast)*100*time.Millisecond, func(ctx context.Context) error {
		workers, err := c.Core.AppsV1().DaemonSets(v1beta1.Namespace).Get(ctx, "worker", metav1.GetOptions{})
		if err != nil {
			return err
		}
		s := &workers.Status
		if s.ObservedGeneration < workers.Generation || int(s.DesiredNumberScheduled) < atLeast || min(s.NumberReady, s.UpdatedNumberScheduled) < s.DesiredNumberScheduled {
			return fmt.Errorf("%d of %d are ready%s", s.NumberReady, s.DesiredNumberScheduled, c.lastWarning(ctx))
		}
		return nil
	})
}

// Readiness returns the ModuleConfig's Ready condition, which is empty if there is none.
func (c *Cluster) Readiness(ctx context.Context) (metav1.Condition, error) {
	var config deckhouse.ModuleConfig
	data, err := c.KMM.Get().AbsPath("/apis", deckhouse.GroupVersion.String(), deckhouse.Resource, "kernel-modules").DoRaw(ctx)
	if err == nil {
		err = yaml.Unmarshal(data, &config)
	}
	return ptr.Deref(meta.FindStatusCondition(config.Status.Conditions, deckhouse.ConditionReady), metav1.Condition{}), err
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
	events, err := c.Core.CoreV1().Events(v1beta1.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	return "; " + events.Items[len(events.Items)-1].Message
}
