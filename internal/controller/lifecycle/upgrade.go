// Package lifecycle looks after the module's own life in a cluster: upgrades, the certificate, adoption and readiness.
package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/certificate"
	"github.com/kernelmodules/kernel-modules/internal/controller/values"
)

// The module's own workloads. Each has one container of the same name.
const (
	Worker  = "worker"
	Webhook = "webhook"
)

const (
	upgradedAnnotation = v1beta1.LabelPrefix + "upgraded-to"
	upgradeTimeout     = 2 * time.Minute
)

// ErrNotRolledOut means that the webhook has its new image, and its new pods are not ready.
var ErrNotRolledOut = errors.New("the new webhook is not ready")

// Cluster is the cluster that the module lives in.
type Cluster struct {
	Core kubernetes.Interface
}

// UpgradeImages moves the running workloads to a release's images before that
// release's hooks write anything, so that no old worker or webhook meets a field that it does not know.
func (c Cluster) UpgradeImages(ctx context.Context, images values.Images) error {
	sets, deployments := c.Core.AppsV1().DaemonSets(v1beta1.Namespace), c.Core.AppsV1().Deployments(v1beta1.Namespace)
	set, err := sets.Get(ctx, Worker, metav1.GetOptions{})
	if err == nil && needsUpgrade(set, &set.Spec.Template, images.Worker) {
		_, err = sets.Patch(ctx, Worker, types.StrategicMergePatchType, imagePatch(Worker, images.Worker), metav1.PatchOptions{})
	}
	if ignoreNotFound(err) != nil {
		return err
	}
	webhook, err := deployments.Get(ctx, Webhook, metav1.GetOptions{})
	if err != nil || !needsUpgrade(webhook, &webhook.Spec.Template, images.Webhook) {
		return ignoreNotFound(err)
	}
	if _, err := deployments.Patch(ctx, Webhook, types.StrategicMergePatchType, imagePatch(Webhook, images.Webhook), metav1.PatchOptions{}); err != nil {
		return ignoreNotFound(err)
	}
	err = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, upgradeTimeout, true, func(ctx context.Context) (bool, error) {
		// The wait holds the queue of all Deckhouse modules, so it ends as soon as the kubelet gives up.
		if reason := c.waitingReason(ctx, Webhook, images.Webhook); reason == "ImagePullBackOff" || reason == "CrashLoopBackOff" {
			return false, errors.New(reason)
		}
		webhook, err := deployments.Get(ctx, Webhook, metav1.GetOptions{})
		return err == nil && isRolledOut(webhook), nil
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrNotRolledOut, err)
	}
	return nil
}

func needsUpgrade(workload metav1.Object, template *corev1.PodTemplateSpec, image string) bool {
	return !runs(&template.Spec, image) && workload.GetAnnotations()[upgradedAnnotation] != image
}

func runs(pod *corev1.PodSpec, image string) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Image == image })
}

func imagePatch(container, image string) []byte {
	return fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}, "spec": {"template": {"spec": {"containers": [{"name": %q, "image": %q}]}}}}`,
		upgradedAnnotation, image, container, image)
}

// isRolledOut is about the latest generation. The count of ready pods alone would be satisfied by the old ones.
func isRolledOut(d *appsv1.Deployment) bool {
	want := ptr.Deref(d.Spec.Replicas, 1)
	return d.Status.ObservedGeneration >= d.Generation && d.Status.UpdatedReplicas == want && d.Status.Replicas == want && d.Status.AvailableReplicas == want
}

// waitingReason returns why a pod of a workload does not run an image, or "".
func (c Cluster) waitingReason(ctx context.Context, workload, image string) string {
	options := metav1.ListOptions{LabelSelector: "app=" + workload}
	if workload == Worker {
		options.FieldSelector, options.Limit = "status.phase=Pending", 50 // there may be thousands
	}
	pods, err := c.Core.CoreV1().Pods(v1beta1.Namespace).List(ctx, options)
	for i := 0; err == nil && i < len(pods.Items); i++ {
		for _, container := range pods.Items[i].Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil && runs(&pods.Items[i].Spec, image) {
				return waiting.Reason
			}
		}
	}
	return ""
}

// Certificate returns the webhook's certificate: the one in the values, or else the one in the cluster, or else a new one.
func (c Cluster) Certificate(ctx context.Context, known certificate.Bundle, now time.Time) (certificate.Bundle, error) {
	if known.IsGood(now) {
		return known, nil
	}
	secret, err := c.Core.CoreV1().Secrets(v1beta1.Namespace).Get(ctx, certificate.SecretName, metav1.GetOptions{})
	if ignoreNotFound(err) != nil {
		return known, err
	}
	stored := certificate.Bundle{Certificate: string(secret.Data[corev1.TLSCertKey]), Key: string(secret.Data[corev1.TLSPrivateKeyKey]), CA: string(secret.Data["ca.crt"])}
	if stored.IsGood(now) {
		return stored, nil
	}
	return stored.Renew(now)
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
