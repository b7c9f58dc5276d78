package nodes

import "github.com/kernelmodules/kernel-modules/internal/kube"

// NodePatch returns the change to the Node. A Node that was read live is guarded by its resourceVersion.
// A snapshot has none, because every heartbeat moves it, so the patch tests the boot and each key that matters.
func (np *NodePlan) NodePatch() kube.Patch {
	patch := kube.Patch{}
	if np.Node.ResourceVersion != "" {
		patch = kube.Guarded(np.Node.ResourceVersion)
	} else {
		patch = patch.Test("/metadata/uid", np.Node.UID).Test("/status/nodeInfo/bootID", np.Node.BootID)
	}
	for _, i := range np.LiftTaints {
		patch = patch.Remove(kube.Index("/spec/taints", i))
	}
	if np.Cordoned != np.Node.Cordoned {
		patch = patch.Set("/spec/unschedulable", np.Cordoned)
	}
	annotations := np.AnnotationChanges()
	for _, m := range np.planner.modules {
		// A label must not come back in a turn that the snapshot has missed.
		if p := np.placements[m.ref]; np.Node.ResourceVersion == "" && p.earned(m.readyLabel) && !p.isLabelled() {
			annotations = append(annotations, Change{Key: turnKey(m.ref)})
		}
	}
	patch = np.withChanges(patch, "/metadata/labels", np.Node.Labels, np.LabelChanges())
	return np.withChanges(patch, "/metadata/annotations", np.Node.Annotations, annotations)
}

func (np *NodePlan) withChanges(patch kube.Patch, path string, current map[string]string, changes []Change) kube.Patch {
	test := func(path string, value *string) {
		if np.Node.ResourceVersion == "" {
			patch = patch.Test(path, value)
		}
	}
	if current == nil && len(changes) > 0 {
		test(path, nil)
		patch = patch.Set(path, struct{}{})
	}
	for _, change := range changes {
		key := kube.Key(path, change.Key)
		if test(key, change.From); change.To != nil {
			patch = patch.Set(key, change.To)
		} else if change.From != nil {
			patch = patch.Remove(key)
		}
	}
	return patch
}
