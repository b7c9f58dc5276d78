package operator

import (
	"fmt"
	"maps"
	"os"

	"github.com/deckhouse/deckhouse/pkg/log"
	"github.com/flant/addon-operator/pkg/app"
	"github.com/flant/addon-operator/pkg/helm"
	"github.com/flant/addon-operator/pkg/helm/client"
	"github.com/flant/addon-operator/pkg/helm/post_renderer"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/cli/values"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// SkipOpenAPIValidation makes the engine's Helm upgrades leave out a step that checks nothing on the Kubernetes
// versions that the module runs on: for each object, twice, Helm parses its group's OpenAPI document, learns that
// the API server can validate fields, and returns. With 200 plugins that is most of an upgrade's time.
func SkipOpenAPIValidation(factory *helm.ClientFactory) {
	if factory.ClientType != helm.Helm3Lib {
		return
	}
	newClient := factory.NewClientFn
	factory.NewClientFn = func(logger *log.Logger, labels map[string]string) client.HelmClient {
		c := &quickHelm{HelmClient: newClient(logger, labels), logger: logger, objectLabels: map[string]string{}}
		maps.Copy(c.objectLabels, labels)
		return c
	}
}

// quickHelm upgrades a healthy release itself. The first install, and what follows a failure, stay with the engine.
type quickHelm struct {
	client.HelmClient
	logger       *log.Logger
	objectLabels map[string]string
}

func (c *quickHelm) WithExtraLabels(labels map[string]string) {
	maps.Copy(c.objectLabels, labels)
	c.HelmClient.WithExtraLabels(labels)
}

func (c *quickHelm) UpgradeRelease(name, chartDir string, valuesFiles, setValues []string, releaseLabels map[string]string, namespace string) error {
	if _, status, err := c.LastReleaseStatus(name); err != nil || status != release.StatusDeployed.String() {
		return c.HelmClient.UpgradeRelease(name, chartDir, valuesFiles, setValues, releaseLabels, namespace)
	}
	merged, err := (&values.Options{ValueFiles: valuesFiles, StringValues: setValues}).MergeValues(nil)
	if err != nil {
		return err
	}
	chart, err := loader.Load(chartDir)
	if err != nil {
		return err
	}
	// A new configuration each time knows the kinds that have been installed since the last.
	cluster, config := genericclioptions.NewConfigFlags(true), &action.Configuration{}
	cluster.Namespace = &namespace
	if err := config.Init(cluster, namespace, os.Getenv("HELM_DRIVER"), func(string, ...any) {}); err != nil {
		return err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace, upgrade.Labels, upgrade.PostRenderer = namespace, releaseLabels, post_renderer.NewPostRenderer(c.objectLabels)
	upgrade.MaxHistory, upgrade.Timeout = int(app.Helm3HistoryMax), app.Helm3Timeout
	upgrade.DisableOpenAPIValidation = true
	upgraded, err := upgrade.Run(name, chart, merged)
	if err != nil {
		return fmt.Errorf("helm upgrade: %w", err)
	}
	c.logger.Info("Helm upgrade successful", "release", name, "revision", upgraded.Version)
	return nil
}
