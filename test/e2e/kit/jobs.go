package kit

import (
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/builder"
	imageplan "github.com/kernelmodules/kernel-modules/internal/decide/images"
	"github.com/kernelmodules/kernel-modules/internal/oci/credentials"
	"github.com/kernelmodules/kernel-modules/test/cluster"
)

// Jobs returns a namespace's Jobs that build and sign.
func (k Kit) Jobs(namespace string) []batchv1.Job {
	options := metav1.ListOptions{LabelSelector: v1beta1.JobLabel}
	return Must(k.Core.BatchV1().Jobs(namespace).List(context.Background(), options)).Items
}

// RunJobs does the kubelet's work in a cluster that has none. It waits until count pods of Jobs are pending, and runs
// the real builder on the volumes of each. Buildah does not run: a build produces the kernel module "acme", or fails
// if the Dockerfile is "fail <kernel>".
func (k Kit) RunJobs(namespace string, count int) []corev1.Pod {
	ginkgo.GinkgoHelper()
	ctx, client := context.Background(), k.Core.CoreV1().Pods(namespace)
	var pods []corev1.Pod
	pending := metav1.ListOptions{LabelSelector: v1beta1.JobLabel, FieldSelector: "status.phase=Pending"}
	gomega.Eventually(func() []corev1.Pod {
		pods = Must(client.List(ctx, pending)).Items
		return pods
	}).Should(gomega.HaveLen(count))
	for i := range pods {
		pod := &pods[i]
		message, err := (&builder.Pod{Root: k.mountVolumes(pod), Log: io.Discard, Build: pretendToBuild}).Run(ctx)
		end := &corev1.ContainerStateTerminated{Message: message}
		pod.Status.Phase = corev1.PodSucceeded
		if err != nil {
			pod.Status.Phase, end.ExitCode = corev1.PodFailed, 1
		}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
			Name:  pod.Spec.Containers[0].Name,
			State: corev1.ContainerState{Terminated: end},
		}}
		pod.ResourceVersion = ""
		Must(client.UpdateStatus(ctx, pod, metav1.UpdateOptions{}))
	}
	return pods
}

func (k Kit) mountVolumes(pod *corev1.Pod) string {
	files := map[string]string{}
	for i, mount := range pod.Spec.Containers[0].VolumeMounts {
		switch volume := pod.Spec.Volumes[i]; {
		case volume.DownwardAPI != nil:
			item := volume.DownwardAPI.Items[0]
			annotation := strings.Split(item.FieldRef.FieldPath, "'")[1]
			files[path.Join(mount.MountPath, item.Path)] = pod.Annotations[annotation]
		case volume.Secret != nil:
			secrets := k.Core.CoreV1().Secrets(pod.Namespace)
			secret, _ := secrets.Get(context.Background(), volume.Secret.SecretName, metav1.GetOptions{})
			for key, data := range secret.Data {
				files[path.Join(mount.MountPath, key)] = string(data)
			}
		}
	}
	root := ginkgo.GinkgoT().TempDir()
	gomega.Expect(cluster.WriteFiles(root, files)).To(gomega.Succeed())
	return root
}

func pretendToBuild(
	_ context.Context, _ *builder.Pod, order *imageplan.Order, _ []credentials.Login,
) (v1.Image, error) {
	i := slices.IndexFunc(order.Build.Args, func(arg v1beta1.BuildArg) bool { return arg.Name == "KERNEL_VERSION" })
	kernel := order.Build.Args[i].Value
	if order.Build.Dockerfile == "fail "+kernel {
		return nil, errors.New("acme.c:7: implicit declaration")
	}
	return kmodFiles("acme", kernel).Image(order.Architecture, v1.Config{})
}
