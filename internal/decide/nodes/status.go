package nodes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// These keep a Module's status small whatever the size of the fleet.
const (
	maxGroups           = 16
	maxNodesPerGroup    = 10
	maxMessagesPerGroup = 3
	maxMessageLength    = 1500
	maxReport           = 64 << 10
)

// Status returns a Module's status, given this Planner's plans for all nodes and
// the places that are known to be vacant. Writing it claims the free places of the budget.
func (p *Planner) Status(m *Module, nodes []*NodePlan, vacant []v1beta1.Place) v1beta1.ModuleStatus {
	status := *m.Status.DeepCopy()
	accepted := meta.FindStatusCondition(m.Status.Conditions, v1beta1.ConditionAccepted)
	if accepted == nil {
		return status // the modules hook has not seen it yet
	}

	var matched int32
	status.ModuleLoader, status.DevicePlugin, status.DRA = &v1beta1.NodeCounts{}, &v1beta1.NodeCounts{}, &v1beta1.NodeCounts{}
	pluginCounts := map[string]*v1beta1.NodeCounts{v1beta1.RoleDevicePlugin: status.DevicePlugin, v1beta1.RoleDRA: status.DRA}
	all, matching := nodesByCause{}, nodesByCause{}
	placements := make([]*placement, len(nodes))
	for i, np := range nodes {
		placed := np.placements[m.Ref()]
		placements[i] = placed
		matched += count(placed.matching)
		if placed.module.mayLoad() {
			placed.addTo(status.ModuleLoader, placed.isAvailable())
		}
		if counts := pluginCounts[placed.module.role]; counts != nil {
			placed.addTo(counts, placed.isPluginAvailable())
		}
		if why := placed.cause(); why.reason != "" {
			all.add(why, np.Node.Name)
			if placed.matching {
				matching.add(why, np.Node.Name)
			}
		} else if placed.notice.reason != "" {
			all.add(placed.notice, np.Node.Name)
		}
	}
	status.NotReady = all.groups()
	prepared := p.modules[slices.IndexFunc(p.modules, func(prepared *module) bool { return prepared.Module == m })]
	status.Rollout = prepared.rolloutStatus(placements, vacant, int(matched))
	if m.Spec != nil {
		status.OlderRevisions = olderRevisions(placements)
		if status.Images = ImagesFor(wantedImages(placements), status.Images, maxImages); AllReady(status.Images) {
			status.ImageRebuildTriggerGeneration = m.Spec.ImageRebuildTriggerGeneration
		}
	}

	status.ObservedGeneration = accepted.ObservedGeneration
	if m.DeletionTimestamp != nil {
		status.ObservedGeneration = m.Generation
	}
	set := func(conditionType string, c metav1.Condition) {
		c.Type, c.ObservedGeneration, c.LastTransitionTime = conditionType, status.ObservedGeneration, metav1.NewTime(p.now)
		meta.SetStatusCondition(&status.Conditions, c)
	}
	groups := matching.groups()
	ready := readiness(m, accepted, matched, groups)
	if keptOut := len(all[v1beta1.ReasonUntoleratedTaint]); keptOut > 0 && ready.Status == metav1.ConditionTrue {
		ready.Message += fmt.Sprintf("; taints keep the Module off %d of the selected nodes", keptOut)
	}
	set(v1beta1.ConditionReady, ready)
	set(v1beta1.ConditionProgressing, progress(status.Rollout, matched, groups, slices.ContainsFunc(placements, (*placement).isBeingReplaced)))
	set(v1beta1.ConditionDegraded, degradation(status.Rollout, groups))

	if status.Report = ""; m.Annotations[v1beta1.SyncStatusAnnotation] == "true" {
		if report, _ := json.Marshal(&status); len(report) <= maxReport {
			status.Report = string(report)
		}
	}
	return status
}

func no(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

func yes(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: reason, Message: message}
}

func readiness(m *Module, accepted *metav1.Condition, matching int32, notReady []v1beta1.NodeGroup) metav1.Condition {
	switch {
	case m.DeletionTimestamp != nil:
		return no(v1beta1.ReasonDeleting, "waiting for the nodes in status.notReady to unload the module")
	case accepted.Status != metav1.ConditionTrue:
		return no(accepted.Reason, accepted.Message)
	case m.Spec == nil:
		return no(v1beta1.ReasonRevisionNotRecorded, "the accepted spec cannot be read; the nodes keep what they have")
	case m.Spec.ModuleLoader == nil && m.Spec.DevicePlugin == nil && m.Spec.DRA == nil:
		return yes(v1beta1.ReasonNothingToLoad, "the Module has neither a moduleLoader nor a plugin")
	case matching == 0:
		return yes(v1beta1.ReasonNoMatchingNodes, "no node matches the selector and the tolerations")
	case len(notReady) == 0:
		return yes(v1beta1.ReasonLoaded, fmt.Sprintf("%d of %d nodes are ready", matching, matching))
	}
	ready := matching
	for _, group := range notReady {
		ready -= group.Count
	}
	return no(notReady[0].Reason, fmt.Sprintf("%d of %d nodes are ready; %s: %s", ready, matching, notReady[0].Nodes[0], notReady[0].Message))
}

func (p *placement) addTo(counts *v1beta1.NodeCounts, available bool) {
	counts.NodesMatchingSelectorNumber += count(p.matching)
	counts.DesiredNumber += count(p.desired)
	counts.AvailableNumber += count(available)
}

func count(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}

// nodesByCause holds, by reason, the message of each node.
type nodesByCause map[string]map[string]string

func (n nodesByCause) add(why cause, node string) {
	if n[why.reason] == nil {
		n[why.reason] = map[string]string{}
	}
	n[why.reason][node] = why.message
}

// groups returns one group for each reason, the largest first.
func (n nodesByCause) groups() []v1beta1.NodeGroup {
	var groups []v1beta1.NodeGroup
	for reason, messageOf := range n {
		group := v1beta1.NodeGroup{Reason: reason}
		var messages []string
		seen := map[string]bool{}
		for _, node := range slices.Sorted(maps.Keys(messageOf)) {
			if group.Count++; group.Count <= maxNodesPerGroup {
				group.Nodes = append(group.Nodes, node)
			}
			if message := messageOf[node]; !seen[message] {
				seen[message] = true
				messages = append(messages, statusmsg.Clip(message, maxMessageLength))
			}
		}
		group.Message = statusmsg.JoinFirst(messages, maxMessagesPerGroup, "; ")
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b v1beta1.NodeGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Reason, b.Reason))
	})
	return groups[:min(len(groups), maxGroups)]
}

// Abandoned returns the status to leave on a Module when nothing will keep it true any longer.
func Abandoned(status v1beta1.ModuleStatus, reason, message string) v1beta1.ModuleStatus {
	status.ModuleLoader, status.DevicePlugin, status.DRA, status.NotReady, status.Report = nil, nil, nil, nil, ""
	meta.RemoveStatusCondition(&status.Conditions, v1beta1.ConditionProgressing)
	meta.RemoveStatusCondition(&status.Conditions, v1beta1.ConditionDegraded)
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: v1beta1.ConditionReady, Status: metav1.ConditionUnknown, ObservedGeneration: status.ObservedGeneration,
		Reason: reason, Message: message,
	})
	return status
}
