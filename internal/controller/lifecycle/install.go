package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
	"github.com/kernelmodules/kernel-modules/internal/kube"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
)

// This file has what the Jobs of the Helm chart wait for.

// ReasonInvalidSettings means that the operator has refused the ModuleConfig's settings.
const ReasonInvalidSettings = "InvalidSettings"

// Installed returns nil once the operator's Deployment has rolled out, and has made a release ready.
// deployment is "namespace/name". The condition Ready is not enough, because it may be from the previous release.
func (c Cluster) Installed(ctx context.Context, release *values.Values, deployment string) error {
	if namespace, name, ok := strings.Cut(deployment, "/"); ok {
		operator, err := c.Core.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		} else if !isRolledOut(operator) {
			return fmt.Errorf("the Deployment %s has not rolled out", deployment)
		}
	}
	var config deckhouse.ModuleConfig
	if err := c.Get(ctx, moduleConfigPath, &config); err != nil {
		return err
	}
	valid := currentCondition(&config, deckhouse.ConditionSettingsValid)
	ready := currentCondition(&config, deckhouse.ConditionReady)
	switch {
	case valid.Status == metav1.ConditionFalse:
		return statusmsg.Errorf(ReasonInvalidSettings, "%s", valid.Message)
	case !ptr.Deref(config.Spec.Enabled, false):
		return nil // an administrator has disabled the module
	case ready.Reason == ReasonKMMRunning:
		return errors.New(ready.Message)
	}
	if err := c.Ready(ctx, release); err != nil || ready.Status == metav1.ConditionTrue {
		return err
	}
	return errors.New(ready.Message)
}

// currentCondition returns a condition if it is about the latest spec. Otherwise it returns only a message.
func currentCondition(config *deckhouse.ModuleConfig, conditionType string) metav1.Condition {
	c := meta.FindStatusCondition(config.Status.Conditions, conditionType)
	if c == nil || c.ObservedGeneration != config.Generation {
		return metav1.Condition{Message: "the operator has not answered; look at its log"}
	}
	return *c
}

var imageFailures = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CrashLoopBackOff"}

// IsImageFailure reports whether an error from Ready says that a kubelet cannot run an image.
func IsImageFailure(err error) bool {
	endsWith := func(reason string) bool { return strings.HasSuffix(err.Error(), reason) }
	return slices.ContainsFunc(imageFailures, endsWith)
}

// Disable disables the module. Call it until it returns nil, which means that the operator has finished.
func (c Cluster) Disable(ctx context.Context) error {
	var config deckhouse.ModuleConfig
	if err := c.Get(ctx, moduleConfigPath, &config); err != nil {
		return kube.IgnoreNotFound(err)
	}
	if ptr.Deref(config.Spec.Enabled, false) {
		err := c.Patch(ctx, moduleConfigPath, kube.Patch{}.Set("/spec/enabled", false))
		return cmp.Or(err, errors.New("the module is being disabled"))
	}
	if ready := meta.FindStatusCondition(config.Status.Conditions, deckhouse.ConditionReady); ready != nil {
		if ready.Reason != v1beta1.ReasonDisabled {
			return errors.New("the operator has not disabled the module; look at its log")
		}
		return nil
	}
	// The module has never reported, and may never have started.
	_, err := c.Core.CoreV1().Namespaces().Get(ctx, v1beta1.Namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return cmp.Or(err, errors.New("the operator has not removed the module's namespace"))
}
