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

// ReasonInvalidSettings means that the operator has refused the ModuleConfig's settings.
const ReasonInvalidSettings = "InvalidSettings"

// Installed returns nil once an operator's Deployment, given as namespace/name, has rolled out and made a release ready.
// The Ready condition alone could be the previous release's.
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
	if err := c.get(ctx, moduleConfigPath, &config); err != nil {
		return err
	}
	valid, ready := answer(&config, deckhouse.ConditionSettingsValid), answer(&config, deckhouse.ConditionReady)
	switch {
	case valid.Status == metav1.ConditionFalse:
		return statusmsg.Errorf(ReasonInvalidSettings, "%s", valid.Message)
	case !ptr.Deref(config.Spec.Enabled, false):
		return nil // an administrator has disabled it
	case ready.Reason == ReasonKMMRunning:
		return errors.New(ready.Message)
	}
	if err := c.Ready(ctx, release); err != nil || ready.Status == metav1.ConditionTrue {
		return err
	}
	return errors.New(ready.Message)
}

// answer returns a condition if it is about the latest spec.
func answer(config *deckhouse.ModuleConfig, conditionType string) metav1.Condition {
	if c := meta.FindStatusCondition(config.Status.Conditions, conditionType); c != nil && c.ObservedGeneration == config.Generation {
		return *c
	}
	return metav1.Condition{Message: "the operator has not answered; look at its log"}
}

// IsImageFailure reports whether an error of Ready quotes a kubelet that cannot run an image.
func IsImageFailure(err error) bool {
	return slices.ContainsFunc([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CrashLoopBackOff"}, func(why string) bool {
		return strings.HasSuffix(err.Error(), why)
	})
}

// Disable disables the module, and returns nil once it says that it is.
func (c Cluster) Disable(ctx context.Context) error {
	var config deckhouse.ModuleConfig
	if err := c.get(ctx, moduleConfigPath, &config); err != nil {
		return ignoreNotFound(err)
	}
	if ptr.Deref(config.Spec.Enabled, false) {
		return cmp.Or(c.patch(ctx, moduleConfigPath, kube.Patch{}.Set("/spec/enabled", false)), errors.New("the module is being disabled"))
	}
	if ready := meta.FindStatusCondition(config.Status.Conditions, deckhouse.ConditionReady); ready != nil && ready.Reason != v1beta1.ReasonDisabled {
		return errors.New("the operator has not disabled the module; look at its log")
	} else if ready != nil {
		return nil
	}
	// It has never reported, and may never have started.
	if _, err := c.Core.CoreV1().Namespaces().Get(ctx, v1beta1.Namespace, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		return cmp.Or(err, errors.New("the operator has not removed the module's namespace"))
	}
	return nil
}
