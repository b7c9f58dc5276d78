package hub

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	hubapi "github.com/kernelmodules/kernel-modules/api/hub/v1beta1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/validate"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/ocm"
)

// maxStatus leaves room for the spec, twice, in the 1.5 MiB that etcd takes.
const (
	maxStatus = 900 << 10
	maxGroups = 16
	maxNames  = 10
)

// Idle returns the status of a ManagedClusterModule that nothing can be done for.
func Idle(stored *Stored, reason, message string, now time.Time) *hubapi.ManagedClusterModuleStatus {
	status := stored.Status.DeepCopy()
	status.ObservedGeneration = stored.Generation
	if stored.Annotations[v1beta1.SyncStatusAnnotation] != "true" {
		status.Clusters, status.Omitted = nil, nil
	}
	setCondition(status, v1beta1.ConditionReady, false, cause{reason, message}, now)
	return status
}

func setCondition(status *hubapi.ManagedClusterModuleStatus, conditionType string, isTrue bool, why cause, now time.Time) {
	c := metav1.Condition{
		Type: conditionType, Status: metav1.ConditionFalse, Reason: why.reason, Message: statusmsg.Clip(why.message, 2000),
		ObservedGeneration: status.ObservedGeneration, LastTransitionTime: metav1.NewTime(now),
	}
	if isTrue {
		c.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, c)
}

// Report returns the status once the deliveries have been carried out.
func (m *Module) Report(deliveries []*Delivery, now time.Time) *hubapi.ManagedClusterModuleStatus {
	if m.Refusal != nil {
		status := Idle(m.Stored, v1beta1.ReasonInvalidSpec, m.Refusal.Error(), now)
		setCondition(status, v1beta1.ConditionAccepted, false, cause{v1beta1.ReasonInvalidSpec, m.Refusal.Error()}, now)
		return status
	}
	status := &hubapi.ManagedClusterModuleStatus{ObservedGeneration: m.Generation, Conditions: slices.Clone(m.Status.Conditions)}
	setCondition(status, v1beta1.ConditionAccepted, true, cause{v1beta1.ReasonValid, strings.Join(validate.Warnings(&m.spec.ModuleSpec), "; ")}, now)
	for _, want := range m.Wants {
		status.Images = append(status.Images, want.Recorded)
	}

	var troubled, well []*Delivery
	groups := map[string]*hubapi.ClusterGroup{}
	for _, d := range deliveries {
		if d.cluster == nil {
			continue
		}
		d.addTo(status)
		if why := d.cause(); why.reason == "" {
			well = append(well, d)
		} else {
			troubled, groups[why.reason] = append(troubled, d), grow(groups[why.reason], why, d.cluster.Name)
		}
	}
	for _, group := range groups {
		status.NotReady = append(status.NotReady, *group)
	}
	slices.SortFunc(status.NotReady, func(a, b hubapi.ClusterGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Reason, b.Reason))
	})
	status.NotReady = status.NotReady[:min(len(status.NotReady), maxGroups)]

	ready := cause{v1beta1.ReasonLoaded, fmt.Sprintf("%d of %d clusters are ready", len(well), status.NumberDesired)}
	if len(troubled) > 0 {
		first := status.NotReady[0]
		ready = cause{first.Reason, fmt.Sprintf("%s; %s: %s", ready.message, first.Clusters[0], first.Message)}
	} else if len(well) == 0 {
		ready = cause{hubapi.ReasonNoMatchingClusters, "no ManagedCluster matches the selector"}
	}
	setCondition(status, v1beta1.ConditionReady, len(troubled) == 0, ready, now)

	if m.syncs() {
		addCopies(status, append(troubled, well...))
	}
	return status
}

func grow(group *hubapi.ClusterGroup, why cause, cluster string) *hubapi.ClusterGroup {
	group = cmp.Or(group, &hubapi.ClusterGroup{Reason: why.reason, Message: statusmsg.Clip(why.message, 1500)})
	if group.Count++; group.Count <= maxNames {
		group.Clusters = append(group.Clusters, cluster)
	}
	return group
}

func (d *Delivery) isApplied() bool {
	return d.Stored != nil && d.Write == nil && answer(d.Stored, ocm.WorkApplied).Status == metav1.ConditionTrue
}

func (d *Delivery) isDegraded() bool {
	return d.Stored != nil && d.Write == nil &&
		(answer(d.Stored, ocm.WorkApplied).Status == metav1.ConditionFalse || answer(d.Stored, ocm.WorkDegraded).Status == metav1.ConditionTrue)
}

func (d *Delivery) addTo(status *hubapi.ManagedClusterModuleStatus) {
	status.NumberDesired++
	if d.isApplied() {
		status.NumberApplied++
	}
	if d.isDegraded() {
		status.NumberDegraded++
	}
	if d.Stored == nil {
		return
	}
	summary := summaryOf(d.Stored)
	own := parts(summary.ModuleLoader, summary.DevicePlugin, summary.DRA)
	for part, total := range parts(&status.ModuleLoader, &status.DevicePlugin, &status.DRA) {
		total.NodesMatchingSelectorNumber += own[part].NodesMatchingSelectorNumber
		total.DesiredNumber += own[part].DesiredNumber
		total.AvailableNumber += own[part].AvailableNumber
	}
}

// reasonWord is what a condition may have. One spoke's odd reason must not make the whole status unwritable.
var reasonWord = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]{0,63}$`)

// cause says why a cluster is not ready, or is empty.
func (d *Delivery) cause() cause {
	switch {
	case d.Err != nil:
		return cause{hubapi.ReasonWorkNotApplied, d.Err.Error()}
	case d.obstacle.reason != "" && (!d.partial || d.spokeSays().reason != ""):
		return d.obstacle
	}
	return d.spokeSays()
}

func (d *Delivery) spokeSays() cause {
	switch {
	case d.isDegraded():
		return cause{hubapi.ReasonWorkNotApplied, complaint(d.Stored)}
	case !d.isApplied():
		return cause{hubapi.ReasonWaitingForSpoke, "it has not applied its ManifestWork"}
	}
	switch conditions := summaryOf(d.Stored).Conditions; {
	case len(conditions) == 0 || !isCurrent(d.Stored):
		return cause{hubapi.ReasonWaitingForSpoke, "it has not reported on its Module"}
	case conditions[0].Status != metav1.ConditionTrue:
		return cause{cmp.Or(reasonWord.FindString(conditions[0].Reason), hubapi.ReasonWaitingForSpoke), conditions[0].Message}
	}
	return cause{}
}

// addCopies takes the clusters in their order, for as long as there is room.
func addCopies(status *hubapi.ManagedClusterModuleStatus, deliveries []*Delivery) {
	size := func(value any) int {
		data, _ := json.Marshal(value)
		return len(data) + 1
	}
	room := maxStatus - size(status)
	for _, d := range deliveries {
		if copied := d.copy(); size(copied) <= room {
			status.Clusters, room = append(status.Clusters, copied), room-size(copied)
		} else {
			why := cause{v1beta1.ReasonLimitExceeded, fmt.Sprintf("a status may have %d KiB, and clusters that are not ready come first", maxStatus>>10)}
			status.Omitted = grow(status.Omitted, why, d.cluster.Name)
		}
	}
	slices.SortFunc(status.Clusters, func(a, b hubapi.ClusterCopy) int { return strings.Compare(a.Name, b.Name) })
}

func (d *Delivery) copy() hubapi.ClusterCopy {
	copied := hubapi.ClusterCopy{Name: d.cluster.Name, ClusterStatus: object(d.cluster.Status)}
	if d.Stored == nil || len(d.Stored.Status.Resources.Manifests) == 0 {
		return copied
	}
	if copied.ModuleStatus = object([]byte(d.Stored.Feedback("report").String)); copied.ModuleStatus == nil {
		summary, _ := json.Marshal(summaryOf(d.Stored))
		copied.ModuleStatus, copied.Omitted = object(summary), "all but the counts and the Ready condition: the spoke has sent no whole report"
	}
	return copied
}

// object returns a JSON object in the form that the API server gives back, or nil for anything else.
func object(data []byte) *k8sruntime.RawExtension {
	var value any
	if !bytes.HasPrefix(data, []byte("{")) || utiljson.Unmarshal(data, &value) != nil {
		return nil
	}
	data, _ = json.Marshal(value)
	return &k8sruntime.RawExtension{Raw: data}
}
