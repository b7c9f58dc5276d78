package nodes_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1alpha1"
	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/nodes"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

// newFleet is a cluster in which no node has a config. It counts those that a run creates.
type newFleet struct {
	nodes.API
	modules []*nodeplan.Module
	created atomic.Int32
}

func (f *newFleet) Modules(context.Context) ([]*nodeplan.Module, error) { return f.modules, nil }

func (*newFleet) Policies(context.Context) ([]*v1alpha1.KernelModulePolicy, error) { return nil, nil }

func (*newFleet) Config(context.Context, string) (*v1beta1.NodeModulesConfig, error) { return nil, nil }

func (*newFleet) Node(_ context.Context, name string) (*nodeplan.Node, error) {
	return &nodeplan.Node{Name: name, Kernel: "6.1.0", BootID: "first"}, nil
}

func (f *newFleet) CreateConfig(context.Context, *v1beta1.NodeModulesConfig) error {
	f.created.Add(1)
	return nil
}

func (*newFleet) WriteStatus(context.Context, *nodeplan.Module, *v1beta1.ModuleStatus, []nodeplan.Event) error {
	return nil
}

func (*newFleet) LogFailure(error, string, string) {}

func TestMostNodesWaitForModulesThatAreAppliedTogether(t *testing.T) {
	const fleetSize = 100
	accepted := func(status metav1.ConditionStatus) v1beta1.ModuleStatus {
		return v1beta1.ModuleStatus{Conditions: []metav1.Condition{{Type: v1beta1.ConditionAccepted, Status: status}}}
	}
	for name, second := range map[string]struct {
		age     time.Duration
		status  v1beta1.ModuleStatus
		configs int
	}{
		"is not evaluated yet": {configs: 8},
		"has been refused":     {status: accepted(metav1.ConditionFalse), configs: fleetSize},
		"is never evaluated":   {age: time.Minute, configs: fleetSize},
	} {
		t.Run("the second Module "+name, func(t *testing.T) {
			first := fixture.Module("drv", "first", "a:1", fixture.Selector{})
			created := metav1.NewTime(time.Now().Add(-second.age))
			secondMeta := metav1.ObjectMeta{Namespace: "drv", Name: "second", CreationTimestamp: created}
			api := &newFleet{modules: []*nodeplan.Module{
				{ObjectMeta: first.ObjectMeta, Spec: &first.Spec, Status: accepted(metav1.ConditionTrue)},
				{ObjectMeta: secondMeta, Status: second.status},
			}}
			seen := &nodes.Snapshot{Modules: api.modules[:1]} // only the live read shows the second
			// One node has loaded the image already, so the others need no trial.
			config := v1beta1.ModuleConfig{KernelVersion: "6.1.0", ContainerImage: "a:1"}
			config.Modprobe.ModuleName = "first"
			loaded := v1beta1.NodeModuleStatus{ModuleItem: v1beta1.ModuleItem{ModuleRef: first.Ref()}, Config: config}
			proof := &v1beta1.NodeModulesConfig{ObjectMeta: metav1.ObjectMeta{Name: "proof"}}
			proof.Status.Modules = append(proof.Status.Modules, loaded)
			seen.Configs = append(seen.Configs, proof)
			for i := range fleetSize {
				node := &nodeplan.Node{Name: fmt.Sprint("node-", i), Kernel: "6.1.0", BootID: "first"}
				seen.Nodes = append(seen.Nodes, node)
			}
			nodes.Run(t.Context(), api, seen, nodeplan.Options{}, time.Hour)
			NewWithT(t).Expect(api.created.Load()).To(BeEquivalentTo(second.configs))
		})
	}
}
