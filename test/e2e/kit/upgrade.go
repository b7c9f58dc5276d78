package kit

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// Lasting describes everything that an upgrade must not change: the Modules' revisions and plugin pods,
// and each node's desired and loaded kernel modules.
func (k Kit) Lasting() []string {
	ctx, ofModules := context.Background(), metav1.ListOptions{LabelSelector: v1beta1.ModuleNameLabel}
	var facts []string
	note := func(kind string, object metav1.Object) {
		fact := fmt.Sprint(kind, " ", object.GetName(), " ", object.GetUID(), " generation ", object.GetGeneration())
		facts = append(facts, fact)
	}
	for _, revision := range Must(k.Core.AppsV1().ControllerRevisions("").List(ctx, metav1.ListOptions{})).Items {
		if revision.Namespace != v1beta1.Namespace {
			note("revision", &revision)
		}
	}
	for _, pod := range Must(k.Core.CoreV1().Pods("").List(ctx, ofModules)).Items {
		note("pod", &pod)
	}
	for _, config := range Must(k.Configs.List(ctx, metav1.ListOptions{})).Items {
		note("config", &config)
		for _, loaded := range config.Status.Modules {
			fact := fmt.Sprint("loaded ", loaded.ModuleRef, " ", loaded.ImageDigest, " at ", loaded.LastTransitionTime)
			facts = append(facts, fact)
		}
		node := k.Node(config.Name)
		facts = append(facts, fmt.Sprint("node ", node.Labels, node.Annotations, " cordoned ", node.Spec.Unschedulable))
	}
	return facts
}
