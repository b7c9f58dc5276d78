package snapshot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/deckhouse/module-sdk/pkg"
	"github.com/tidwall/gjson"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/accept"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// Cluster is what one hook run sees. Kinds that the hook does not follow are empty.
type Cluster struct {
	Modules    []*accept.Module
	Revisions  []*appsv1.ControllerRevision
	Nodes      []*nodeplan.Node
	Namespaces []*corev1.Namespace
	Configs    []*v1beta1.NodeModulesConfig
	// Served names those of the OptionalCRDs that are.
	Served []string
}

type crd struct {
	metav1.ObjectMeta `json:"metadata"`
	Served            bool `json:"served"`
}

// Read decodes a hook's snapshots.
func Read(snapshots pkg.Snapshots) (*Cluster, error) {
	var c Cluster
	var err error
	if c.Modules, err = decode[accept.Module](snapshots, Modules.Name); err != nil {
		return nil, err
	}
	if c.Revisions, err = decode[appsv1.ControllerRevision](snapshots, Revisions.Name); err != nil {
		return nil, err
	}
	if c.Configs, err = decodeConfigs(snapshots); err != nil {
		return nil, err
	}
	if c.Namespaces, err = decode[corev1.Namespace](snapshots, Namespaces.Name); err != nil {
		return nil, err
	}
	crds, err := decode[crd](snapshots, OptionalCRDs.Name)
	if err != nil {
		return nil, err
	}
	c.Served = []string{}
	for _, crd := range crds {
		if crd.Served {
			c.Served = append(c.Served, crd.Name)
		}
	}
	pods, err := decode[corev1.Pod](snapshots, PluginPods.Name)
	if err != nil {
		return nil, err
	}
	podsOn := map[string][]*corev1.Pod{}
	for _, pod := range pods {
		podsOn[pod.Spec.NodeName] = append(podsOn[pod.Spec.NodeName], pod)
	}
	nodes, err := decodeWith(snapshots, Nodes.Name, func(snapshot pkg.Snapshot) (*corev1.Node, error) {
		node := &corev1.Node{}
		text, err := nodePhrases.expand(gjson.Parse(snapshot.String()).Str)
		return node, cmp.Or(err, json.Unmarshal([]byte(text), node))
	})
	for _, node := range nodes {
		c.Nodes = append(c.Nodes, nodeplan.NodeFrom(node).WithPods(podsOn[node.Name]))
	}
	return &c, err
}

func decode[T any, P interface {
	*T
	metav1.Object
}](snapshots pkg.Snapshots, binding string) ([]P, error) {
	return decodeWith(snapshots, binding, func(snapshot pkg.Snapshot) (P, error) {
		object := P(new(T))
		return object, snapshot.UnmarshalTo(object)
	})
}

// decodeWith returns each object once, sorted by name: the SDK repeats the snapshots for every merged event.
func decodeWith[P metav1.Object](snapshots pkg.Snapshots, binding string, read func(pkg.Snapshot) (P, error)) ([]P, error) {
	byName := map[string]P{}
	for _, snapshot := range snapshots.Get(binding) {
		object, err := read(snapshot)
		if err != nil {
			return nil, fmt.Errorf("reading the snapshot of %s: %w", binding, err)
		}
		byName[object.GetNamespace()+"/"+object.GetName()] = object
	}
	objects := make([]P, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		objects = append(objects, byName[name])
	}
	return objects, nil
}
