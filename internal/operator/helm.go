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

// SkipOpenAPIValidation makes addon-operator's Helm upgrades skip Helm's client-side validation.
//
// On the Kubernetes versions that kernel-modules supports, that step checks nothing. Helm parses an OpenAPI document
// twice for each object, only to learn that the API server validates the fields itself. With 200 plugins, the parsing
// takes most of an upgrade's time.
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

// quickHelm wraps addon-operator's Helm client, and upgrades a deployed release itself.
// It leaves the first install, and the recovery from a failed release, to the wrapped client.
type quickHelm struct {
	client.HelmClient
	logger *log.Logger
	// objectLabels are the labels that addon-operator puts on every object of a release.
	objectLabels map[string]string
}

func (c *quickHelm) WithExtraLabels(labels map[string]string) {
	maps.Copy(c.objectLabels, labels)
	c.HelmClient.WithExtraLabels(labels)
}

func (c *quickHelm) UpgradeRelease(
	name, chartDir string, valuesFiles, setValues []string, releaseLabels map[string]string, namespace string,
) error {
	if _, status, err := c.LastReleaseStatus(name); err != nil || status != release.StatusDeployed.String() {
		return c.HelmClient.UpgradeRelease(name, chartDir, valuesFiles, setValues, releaseLabels, namespace)
	}
	options := &values.Options{ValueFiles: valuesFiles, StringValues: setValues}
	merged, err := options.MergeValues(nil)
	if err != nil {
		return err
	}
	chart, err := loader.Load(chartDir)
	if err != nil {
		return err
	}
	upgrade, err := c.newUpgrade(namespace, releaseLabels)
	if err != nil {
		return err
	}
	upgraded, err := upgrade.Run(name, chart, merged)
	if err != nil {
		return fmt.Errorf("helm upgrade: %w", err)
	}
	c.logger.Info("Helm upgrade successful", "release", name, "revision", upgraded.Version)
	return nil
}

// newUpgrade makes a new Helm configuration each time, so that Helm knows the CRDs installed since the last upgrade.
func (c *quickHelm) newUpgrade(namespace string, releaseLabels map[string]string) (*action.Upgrade, error) {
	cluster := genericclioptions.NewConfigFlags(true)
	cluster.Namespace = &namespace
	config := &action.Configuration{}
	discardLog := func(string, ...any) {}
	if err := config.Init(cluster, namespace, os.Getenv("HELM_DRIVER"), discardLog); err != nil {
		return nil, err
	}
	upgrade := action.NewUpgrade(config)
	upgrade.Namespace = namespace
	upgrade.Labels = releaseLabels
	upgrade.PostRenderer = post_renderer.NewPostRenderer(c.objectLabels)
	upgrade.MaxHistory = int(app.Helm3HistoryMax)
	upgrade.Timeout = app.Helm3Timeout
	upgrade.DisableOpenAPIValidation = true
	return upgrade, nil
}
