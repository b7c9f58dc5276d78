package modules

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// labelNamespaces labels the namespaces that hold a Module, and removes the label from the others.
// The webhook refuses to delete a namespace that has the label.
func (r *run) labelNamespaces(ctx context.Context, modules []*accept.Module) {
	for name, namespace := range r.namespaces {
		_, labelled := namespace.Labels[v1beta1.NamespaceLabel]
		holdsModules := slices.ContainsFunc(modules, func(m *accept.Module) bool { return m.Namespace == name })
		if holdsModules != labelled {
			r.LogFailure(setNamespaceLabel(ctx, r.Client, name, holdsModules), "label a namespace", name)
		}
	}
}

// UnlabelNamespaces removes that label from every namespace.
func UnlabelNamespaces(ctx context.Context, client *apiclient.Client) error {
	list, err := client.Core.CoreV1().Namespaces().List(ctx, metav1.ListOptions{LabelSelector: v1beta1.NamespaceLabel})
	if err != nil {
		return err
	}
	return kube.TryInParallel(kube.Pointers(list.Items), func(namespace *corev1.Namespace) error {
		return kube.IgnoreNotFound(setNamespaceLabel(ctx, client, namespace.Name, false))
	})
}

func setNamespaceLabel(ctx context.Context, client *apiclient.Client, name string, present bool) error {
	value := "null"
	if present {
		value = `""`
	}
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %s}}}`, v1beta1.NamespaceLabel, value)
	_, err := client.Core.CoreV1().Namespaces().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
