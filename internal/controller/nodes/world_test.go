package nodes_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/controller/nodes"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
)

// world is a cluster in memory with one Module. Its objects are replaced, never changed.
type world struct {
	seed   uint64
	ctx    context.Context
	actors sync.WaitGroup
	// faulty is true while faults are injected.
	faulty atomic.Bool
	wakeUp []chan struct{}

	mu       sync.Mutex
	module   *nodeplan.Module
	nodes    map[string]*corev1.Node
	configs  map[string]*v1beta1.NodeModulesConfig
	pods     map[string][]*corev1.Pod
	machines map[string]*machine
	past     []moment

	version, writes, budget int
	streams                 uint64
	log, violations         []string
}

// moment is the world as it was, for stale snapshots.
type moment struct {
	at      time.Time
	module  *nodeplan.Module
	nodes   map[string]*corev1.Node
	configs map[string]*v1beta1.NodeModulesConfig
	pods    map[string][]*corev1.Pod
}

func (w *world) newDice() *dice {
	w.streams++
	return &dice{rand: rand.New(rand.NewPCG(w.seed, w.streams))}
}

// tell adds a line to the log that is printed if an invariant is broken.
func (w *world) tell(format string, args ...any) {
	w.log = append(w.log, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) nextVersion() string {
	w.version++
	return strconv.Itoa(w.version)
}

func (w *world) changed() {
	w.past = append(w.past, moment{
		at:      time.Now(),
		module:  w.module,
		nodes:   maps.Clone(w.nodes),
		configs: maps.Clone(w.configs),
		pods:    maps.Clone(w.pods),
	})
	for _, c := range w.wakeUp {
		signal(c)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (w *world) editModule(edit func(*nodeplan.Module)) {
	m := *w.module
	m.ObjectMeta, m.Spec, m.Status = *m.DeepCopy(), m.Spec.DeepCopy(), *m.Status.DeepCopy()
	edit(&m)
	m.ResourceVersion, w.module = w.nextVersion(), &m
	w.changed()
}

func (w *world) editNode(name string, edit func(*corev1.Node)) {
	node := w.nodes[name].DeepCopy()
	edit(node)
	w.putNode(node)
}

func (w *world) putNode(node *corev1.Node) {
	node.ResourceVersion, w.nodes[node.Name] = w.nextVersion(), node
	signal(w.machines[node.Name].wakeKubelet)
	w.changed()
}

func (w *world) putConfig(config *v1beta1.NodeModulesConfig) {
	old := w.configs[config.Name]
	if old != nil && old.Generation != config.Generation && len(config.Spec.Modules) > 0 {
		e := &config.Spec.Modules[0]
		w.tell("%s is asked for %s, next %t, step %q, held %q",
			config.Name, e.Config.ContainerImage, e.Next != nil, e.Step(), e.Held)
	}
	config.ResourceVersion, w.configs[config.Name] = w.nextVersion(), config
	if m := w.machines[config.Name]; m != nil {
		signal(m.wakeWatch)
	}
	w.changed()
}

// snapshot lets each kind lag on its own, as informers do.
func (w *world) snapshot(d *dice) *nodes.Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	lagging := func() *moment {
		at := time.Now()
		if w.faulty.Load() && d.oneIn(3) {
			at = at.Add(-d.upTo([]time.Duration{time.Second, time.Second, 30 * time.Second}[d.below(3)]))
		}
		i, _ := slices.BinarySearchFunc(w.past, at.Add(1), func(m moment, at time.Time) int { return m.at.Compare(at) })
		return &w.past[max(i-1, 0)]
	}
	seen := &nodes.Snapshot{
		Modules: []*nodeplan.Module{lagging().module},
		Configs: slices.Collect(maps.Values(lagging().configs)),
	}
	nodes, pods := lagging().nodes, lagging().pods
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		node := nodeplan.NodeFrom(nodes[name]).WithPods(pods[name])
		node.ResourceVersion, node.Cordoned = "", false // the filter drops them
		seen.Nodes = append(seen.Nodes, node)
	}
	return seen
}

// startHook runs the hook after each change and every 15 seconds. Two of these overlap freely.
func (w *world) startHook(pause time.Duration) {
	d, wake := w.newDice(), make(chan struct{}, 1)
	w.wakeUp = append(w.wakeUp, wake)
	w.actors.Go(func() {
		for {
			select {
			case <-w.ctx.Done():
				return
			case <-wake:
			case <-time.After(15 * time.Second):
			}
			time.Sleep(d.upTo(pause))
			c := &connection{world: w, dice: d}
			if w.faulty.Load() && d.oneIn(10) {
				c.killedAt = time.Now().Add(d.upTo(100 * time.Millisecond))
			}
			nodes.Run(w.ctx, c, w.snapshot(d), nodeplan.Options{}, 3*time.Second)
		}
	})
}
