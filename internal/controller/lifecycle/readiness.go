package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta2"
	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
)

// The reasons of the ModuleConfig's Ready condition.
const (
	ReasonReady           = "Ready"
	ReasonStarting        = "Starting"
	ReasonImageMissing    = "ImageMissing"
	ReasonKMMRunning      = v1beta1.ReasonKMMRunning
	ReasonNotServed       = "ResourcesNotServed"
	ReasonWebhookNotReady = "WebhookNotReady"
	ReasonWorkersNotReady = "WorkersNotReady"
)

var errStarting = statusmsg.Errorf(ReasonStarting, "the hooks are starting")

var (
	apiPath          = "/apis/" + v1beta1.GroupVersion.String()
	moduleConfigPath = "/apis/" + deckhouse.GroupVersion.String() + "/" + deckhouse.Resource + "/" + settings.ModuleName
)

// Ready returns nil if the module is ready, and else an error with a reason.
func (c Cluster) Ready(ctx context.Context, v *values.Values) error {
	if _, err := c.workloadsReady(ctx, v); err != nil {
		return err
	}
	return c.webhookAnswers(ctx)
}

// Probe is Ready for Deckhouse, which shows only an error's text. So the text starts with the reason.
func (c Cluster) Probe(ctx context.Context, v *values.Values) error {
	err := c.Ready(ctx, v)
	if err == nil && !v.MayWrite() {
		err = errStarting
	}
	if err != nil {
		return fmt.Errorf("%s: %w", statusmsg.ReasonOf(err, ReasonStarting), err)
	}
	return nil
}

// workloadsReady only reads. It returns a description of the webhook that changes with each rollout.
func (c Cluster) workloadsReady(ctx context.Context, v *values.Values) (string, error) {
	images, err := v.Images()
	switch {
	case err != nil:
		return "", statusmsg.Errorf(ReasonImageMissing, "%w", err)
	case v.Internal.Rival != "":
		return "", statusmsg.Errorf(ReasonKMMRunning, "KMM's controller %s is still running, and nothing is changed until it has stopped", v.Internal.Rival)
	}
	for _, resource := range []string{apiPath + "/" + kube.Modules, apiPath + "/" + kube.NodeModulesConfigs, v1beta2.Path, hubapi.Path} {
		if err := c.Core.Discovery().RESTClient().Get().AbsPath(resource).Param("limit", "1").Do(ctx).Error(); err != nil {
			return "", statusmsg.Errorf(ReasonNotServed, "%s are not served: %w", path.Base(resource), err)
		}
	}
	webhook, err := c.Core.AppsV1().Deployments(v1beta1.Namespace).Get(ctx, Webhook, metav1.GetOptions{})
	if err != nil {
		return "", statusmsg.Errorf(ReasonWebhookNotReady, "%w", err)
	}
	if !runs(&webhook.Spec.Template.Spec, images.Webhook) || !isRolledOut(webhook) {
		return "", c.notRolledOut(ctx, ReasonWebhookNotReady, Webhook, images.Webhook)
	}
	return fmt.Sprintf("the workers have rolled out, and generation %d of the webhook answers", webhook.Generation), c.workersReady(ctx, images.Worker)
}

// workersReady excuses as many workers as there are nodes down.
func (c Cluster) workersReady(ctx context.Context, image string) error {
	set, err := c.Core.AppsV1().DaemonSets(v1beta1.Namespace).Get(ctx, Worker, metav1.GetOptions{})
	if err != nil {
		return statusmsg.Errorf(ReasonWorkersNotReady, "%w", err)
	}
	s := &set.Status
	short := s.DesiredNumberScheduled - min(s.UpdatedNumberScheduled, s.NumberReady)
	if short > 0 {
		nodes, err := c.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{ResourceVersion: "0", LabelSelector: metav1.FormatLabelSelector(
			&metav1.LabelSelector{MatchLabels: set.Spec.Template.Spec.NodeSelector, MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "kubernetes.io/os", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"windows"}},
			}})})
		for i := 0; err == nil && i < len(nodes.Items); i++ {
			if nodeplan.NodeFrom(&nodes.Items[i]).Down {
				short--
			}
		}
	}
	if short > 0 || s.ObservedGeneration < set.Generation || !runs(&set.Spec.Template.Spec, image) {
		return c.notRolledOut(ctx, ReasonWorkersNotReady, Worker, image)
	}
	return nil
}

func (c Cluster) notRolledOut(ctx context.Context, why, workload, image string) error {
	return statusmsg.Errorf(why, "the %s has not rolled out with image %s: %s", workload, image, cmp.Or(c.waitingReason(ctx, workload, image), "its pods are not ready"))
}

// webhookAnswers has the API server ask it about a Module that only it would refuse.
func (c Cluster) webhookAnswers(ctx context.Context) error {
	const invalid = `{"apiVersion": "kmm.sigs.x-k8s.io/v1beta1", "kind": "Module", "metadata": {"name": "probe"}, "spec": {"selector": {"not a label": ""}}}`
	err := c.Core.Discovery().RESTClient().Post().AbsPath(apiPath, "namespaces", v1beta1.Namespace, kube.Modules).Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", "application/json").Body([]byte(invalid)).Do(ctx).Error()
	if err != nil && strings.Contains(err.Error(), "not a label") {
		return nil
	}
	return statusmsg.Errorf(ReasonWebhookNotReady, "the webhook does not answer the API server: %w", cmp.Or(err, errors.New("an invalid Module got through")))
}

// ReportReadiness keeps the Ready condition of the ModuleConfig.
func (c Cluster) ReportReadiness(ctx context.Context, v *values.Values) error {
	return c.setReady(ctx, func(current *metav1.Condition) metav1.Condition {
		message, err := c.workloadsReady(ctx, v)
		if lack := v.Lack(); lack != "" {
			message += "; but " + lack // Modules work all the same
		}
		if err == nil && !v.MayWrite() {
			err = errStarting
		}
		// The dry run counts as a write, so it is made once for each rollout.
		if err == nil && (current == nil || current.Message != message) {
			err = c.webhookAnswers(ctx)
		}
		if err != nil {
			return metav1.Condition{Status: metav1.ConditionFalse, Reason: statusmsg.ReasonOf(err, ReasonStarting), Message: err.Error()}
		}
		return metav1.Condition{Status: metav1.ConditionTrue, Reason: ReasonReady, Message: message}
	})
}

// ReportDisabled says on the ModuleConfig that the module is gone.
func (c Cluster) ReportDisabled(ctx context.Context) error {
	return c.setReady(ctx, func(*metav1.Condition) metav1.Condition {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: v1beta1.ReasonDisabled, Message: "the module is disabled"}
	})
}

func (c Cluster) setReady(ctx context.Context, decide func(current *metav1.Condition) metav1.Condition) error {
	var config deckhouse.ModuleConfig
	if err := c.get(ctx, moduleConfigPath, &config); err != nil {
		return ignoreNotFound(err) // a values file may have enabled the module
	}
	ready := decide(meta.FindStatusCondition(config.Status.Conditions, deckhouse.ConditionReady))
	ready.Type, ready.ObservedGeneration = deckhouse.ConditionReady, config.Generation
	if !meta.SetStatusCondition(&config.Status.Conditions, ready) {
		return nil
	}
	return c.patch(ctx, moduleConfigPath+"/status", kube.Guarded(config.ResourceVersion).Set("/status", config.Status))
}
