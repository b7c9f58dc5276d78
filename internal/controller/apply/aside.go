package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/snapshot"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// This file has the only writes that the hooks make while they may not manage the nodes.
// Each takes back, once, something that the hooks had said and can no longer keep true.

// ExpireLabels removes the ready labels that the hooks gave, and that are no longer true.
func (w *Writer) ExpireLabels(ctx context.Context, cluster *snapshot.Cluster) {
	configs := map[string]*v1beta1.NodeModulesConfig{}
	for _, config := range cluster.Configs {
		configs[config.Name] = config
	}
	kube.InParallel(cluster.Nodes, func(node *nodeplan.Node) {
		if np := nodeplan.Expire(node, configs[node.Name]); np.ChangesNode() {
			_, err := w.patchNode(ctx, np)
			w.Failed(err, "remove ready labels", node.Name)
		}
	})
}

// YieldStatus says that KMM's controller runs, on each Module whose status the hooks have written.
func (w *Writer) YieldStatus(ctx context.Context, modules []*accept.Module, controller string) {
	message := "kernel-modules loads and unloads nothing while KMM's controller " +
		controller + " runs; scale it to zero"
	kube.InParallel(modules, func(m *accept.Module) {
		ready := meta.FindStatusCondition(m.Status.Conditions, v1beta1.ConditionReady)
		if ready == nil || ready.Message == message {
			return
		}
		status := nodeplan.Abandoned(m.Status, v1beta1.ReasonKMMRunning, message)
		patch := kube.Guarded(m.ResourceVersion).Set("/status", status)
		w.Failed(w.PatchModule(ctx, m.Ref(), patch, "status"), "write the status", m.Ref().String())
	})
}
