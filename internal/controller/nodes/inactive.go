package nodes

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/apiclient"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// This file has the writes that the hooks make when they do not manage the nodes, or stop doing so.
// Each of them takes back something that the hooks have said, and can no longer keep true.

// ExpireLabels removes the ready labels that the hooks gave, and that are no longer true.
func ExpireLabels(ctx context.Context, client *apiclient.Client, cluster *snapshot.Cluster) {
	configs := byName(cluster.Configs)
	kube.InParallel(cluster.Nodes, func(node *nodeplan.Node) {
		if np := nodeplan.Expire(node, configs[node.Name]); np.ChangesNode() {
			_, err := patchNode(ctx, client, np)
			client.LogFailure(err, "remove ready labels", node.Name)
		}
	})
}

// ReportKMMRunning says that KMM's controller is running, on each Module whose status the hooks have written before.
// It also does so on each policy.
func ReportKMMRunning(ctx context.Context, client *apiclient.Client, cluster *snapshot.Cluster, controller string) {
	message := "kernel-modules loads and unloads nothing while KMM's controller " +
		controller + " runs; scale it to zero"
	if len(cluster.Policies) > 0 {
		err := ReportPoliciesUnknown(ctx, client, v1beta1.ReasonKMMRunning, message)
		client.LogFailure(err, "write the status of the policies", "all")
	}
	kube.InParallel(cluster.Modules, func(m *accept.Module) {
		ready := meta.FindStatusCondition(m.Status.Conditions, v1beta1.ConditionReady)
		if ready == nil || ready.Message == message {
			return
		}
		status := nodeplan.UnknownStatus(m.Status, v1beta1.ReasonKMMRunning, message)
		patch := kube.Guarded(m.ResourceVersion).Set("/status", status)
		client.LogFailure(client.PatchModule(ctx, m.Ref(), patch, "status"), "write the status", m.Ref().String())
	})
}

// Unlabel removes the hooks' labels, annotations and cordons from all Nodes.
func Unlabel(ctx context.Context, client *apiclient.Client) error {
	list, err := client.Core.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	withoutModules := nodeplan.New(nil, time.Now())
	var plans []*nodeplan.NodePlan
	for _, node := range kube.Pointers(list.Items) {
		node.ResourceVersion = "" // in a large fleet, some Node's heartbeat would always cause a conflict
		if np := withoutModules.Node(nodeplan.NodeFrom(node), nil); np.ChangesNode() {
			plans = append(plans, np)
		}
	}
	return kube.TryInParallel(plans, func(np *nodeplan.NodePlan) error {
		_, err := patchNode(ctx, client, np)
		return kube.IgnoreNotFound(err)
	})
}
