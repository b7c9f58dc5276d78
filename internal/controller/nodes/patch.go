package nodes

import (
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/internal/kube"
)

// NodePatch returns the patch that gives a Node its planned labels, annotations, taints and cordon.
//
// If the Node was read live, the patch requires its resourceVersion. A snapshot has no resourceVersion,
// because every heartbeat changes it. The patch then tests the node's boot and each key that it depends on.
func NodePatch(np *nodeplan.NodePlan) kube.Patch {
	node := np.Node
	annotations := np.AnnotationChanges()
	b := &patchBuilder{testsKeys: node.ResourceVersion == ""}
	if b.testsKeys {
		b.patch = b.patch.Test("/metadata/uid", node.UID).Test("/status/nodeInfo/bootID", node.BootID)
		// If the snapshot has missed the start of an update, the patch must not put the ready label back.
		// A change from nil to nil only tests that the annotation is absent.
		for _, ref := range np.BecomingReady() {
			annotations = append(annotations, nodeplan.Change{Key: nodeplan.UpdateAnnotation(ref)})
		}
	} else {
		b.patch = kube.Guarded(node.ResourceVersion)
	}

	for _, i := range np.LiftTaints {
		b.patch = b.patch.Remove(kube.Index("/spec/taints", i))
	}
	if np.Cordoned != node.Cordoned {
		b.patch = b.patch.Set("/spec/unschedulable", np.Cordoned)
	}
	b.changeMap("/metadata/labels", node.Labels, np.LabelChanges())
	b.changeMap("/metadata/annotations", node.Annotations, annotations)
	return b.patch
}

type patchBuilder struct {
	patch     kube.Patch
	testsKeys bool
}

func (b *patchBuilder) changeMap(path string, current map[string]string, changes []nodeplan.Change) {
	if current == nil && len(changes) > 0 {
		b.test(path, nil)
		b.patch = b.patch.Set(path, struct{}{})
	}
	for _, change := range changes {
		key := kube.Key(path, change.Key)
		b.test(key, change.From)
		if change.To != nil {
			b.patch = b.patch.Set(key, change.To)
		} else if change.From != nil {
			b.patch = b.patch.Remove(key)
		}
	}
}

func (b *patchBuilder) test(path string, value *string) {
	if b.testsKeys {
		b.patch = b.patch.Test(path, value)
	}
}
