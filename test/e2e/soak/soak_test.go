package soak_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	nodeplan "github.com/kernelmodules/kernel-modules/internal/decide/nodes"
	"github.com/kernelmodules/kernel-modules/test/cluster"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
	"github.com/kernelmodules/kernel-modules/test/sandbox"
)

var (
	seed   = flag.Uint64("seed", 1, "fixes the order and the targets of the faults, though not their timing")
	rounds = flag.Int("rounds", 1, "how often to go through every fault")
)

func TestSoak(t *testing.T) {
	// A worker may wait up to five minutes before it tries again.
	RunSuite(t, "faults", 6*time.Minute, 100*time.Millisecond)
}

// flakyAPI stands in front of the API server. While status is not zero, it answers one in three requests with that
// HTTP status. With the status 500, half of those writes still reach the API server.
type flakyAPI struct {
	status atomic.Int32
	// injected counts the requests that were answered with status, and requests counts all of them.
	injected atomic.Int32
	requests atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func (f *flakyAPI) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		number := f.requests.Add(1)
		status, isWrite := int(f.status.Load()), request.Method != http.MethodGet
		if status == 0 || number%3 != 0 || status == http.StatusConflict && !isWrite {
			return next.RoundTrip(request)
		}
		if isWrite && status == http.StatusInternalServerError && number%2 == 0 {
			if response, err := next.RoundTrip(request); err == nil {
				_ = response.Body.Close()
			}
		}
		f.injected.Add(1)
		answer := httptest.NewRecorder()
		http.Error(answer, "an injected fault", status)
		return answer.Result(), nil
	})
}

var _ = It("unloads nothing by mistake, and ends with correct labels, whatever fails while Modules change", func() {
	const nodes = 6
	ctx, api, release := context.Background(), &flakyAPI{}, sandbox.Release("first")
	dice := rand.New(rand.NewPCG(*seed, 0))
	box := Must(sandbox.UpWith(ctx, cluster.Options{Dir: SuiteDir(), Intercept: api.wrap}, nodes, release))
	DeferCleanup(box.Stop)
	k := Kit{Cluster: box.Cluster}
	name := func(i int) string { return fmt.Sprint("node-", i) }
	module := func(name string) *v1beta1.Module {
		m := fixture.Module("default", name, name+":0", fixture.Selector{})
		m.Spec.Rollout = fixture.FromYAML[v1beta1.Rollout]("maxUnavailable: 2")
		return m
	}
	// Adding or removing a plugin causes a Helm upgrade, which a fault can interrupt.
	plugged := func(name string) *v1beta1.Module {
		m := module(name)
		m.Spec.DevicePlugin = fixture.FromYAML[v1beta1.DevicePluginSpec]("container: {image: 'plugin:1'}")
		return m
	}
	steady := plugged("steady")
	k.WaitReady(k.Create(steady), nodes)
	moving, passing := k.Create(module("moving")), k.Create(plugged("passing0"))
	steadyPlugin := func() string {
		return k.Run("get daemonsets -o jsonpath={..uid} -l " + v1beta1.ModuleNameLabel + "=steady")
	}
	firstPlugin := steadyPlugin()
	Expect(firstPlugin).NotTo(BeEmpty())

	edits := 0
	checkKernels := func() {
		GinkgoHelper()
		for i := range nodes {
			history := strings.Join(box.Fleet.Kernel(name(i)).History(), "\n")
			Expect(history).NotTo(ContainSubstring("unload steady"))
			Expect(history).NotTo(ContainSubstring("unload " + passing.Name))
			Expect(strings.Count(history, "unload moving")).To(BeNumerically("<=", edits))
		}
	}
	// change gives the hooks and the workers some work, which a fault can interrupt.
	change := func() {
		checkKernels()
		edits++
		k.SetImage(moving, fmt.Sprint("moving:", edits))
		k.Delete(passing)
		passing = k.Create(plugged(fmt.Sprint("passing", edits)))
		if dice.IntN(3) == 0 {
			node := k.Node(name(dice.IntN(nodes)))
			node.ResourceVersion, node.Status.NodeInfo.BootID = "", fmt.Sprint("boot-", edits)
			Must(k.Core.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}))
		}
	}
	// waitForRequests waits until the API server has had a random number of further requests.
	waitForRequests := func() {
		target := api.requests.Load() + 5 + dice.Int64N(60)
		Eventually(api.requests.Load).WithPolling(time.Millisecond).Should(BeNumerically(">", target))
	}
	answerWith := func(status int32) func() {
		return func() {
			before := api.injected.Load()
			api.status.Store(status)
			change()
			Eventually(api.injected.Load).Should(BeNumerically(">", before+10))
			api.status.Store(0)
		}
	}
	// during keeps a fault switched on until the status of a new Module contains the text shows.
	during := func(set func(bool), shows string) func() {
		return func() {
			set(true)
			change()
			Eventually(func() string { return fixture.JSON(k.Module(passing).Status) }).Should(ContainSubstring(shows))
			set(false)
		}
	}
	after := func(fault func()) func() {
		return func() {
			change()
			waitForRequests()
			fault()
		}
	}
	killHook := func() { Eventually(k.KillHooks).WithPolling(5 * time.Millisecond).ShouldNot(BeZero()) }
	faults := map[string]func(){
		"the operator is killed":   after(func() { Expect(k.StartOperator(ctx, release)).To(Succeed()) }),
		"a hook is killed":         after(killHook),
		"the API server is killed": after(func() { Expect(k.RestartAPIServer(ctx)).To(Succeed()) }),
		"the API answers 429":      answerWith(http.StatusTooManyRequests),
		"the API answers 409":      answerWith(http.StatusConflict),
		"the API answers 500":      answerWith(http.StatusInternalServerError),
		"the registry is away":     during(box.Fleet.RegistryDown.Store, "connection refused"),
		"the webhook is away":      during(box.WebhookDown.Store, v1beta1.ReasonValid),
		"half of the disks are full": during(func(full bool) {
			for i := range nodes / 2 {
				box.Fleet.FillDisk(name(i), full)
			}
		}, "no space left"),
		"workers are killed": func() {
			// The first worker is killed during this change. The others may be killed during the next fault.
			killed := box.Fleet.Killed.Load()
			for i := range nodes {
				box.Fleet.KillWorker(name(i), 1+dice.Int64N(3*int64(i+1)))
			}
			change()
			Eventually(box.Fleet.Killed.Load).Should(BeNumerically(">", killed))
		},
	}

	for range *rounds {
		order := slices.Sorted(maps.Keys(faults))
		dice.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		for _, fault := range order {
			By(fault)
			faults[fault]()
			if k.OperatorEnded() {
				Expect(k.StartOperator(ctx, release)).To(Succeed())
			}
		}

		By("things settle")
		for _, ref := range []v1beta1.ModuleRef{steady.Ref(), moving, passing} {
			k.WaitReady(ref, nodes)
		}
		Eventually(func(g Gomega) {
			g.Expect(strings.Fields(k.Run("get kmod -o name"))).To(HaveLen(3))
			g.Expect(strings.Fields(k.Run("get daemonsets -o name"))).To(HaveLen(2))
			for i := range nodes {
				kernel, labels := box.Fleet.Kernel(name(i)), slices.Collect(maps.Keys(k.Labels(name(i))))
				loaded := slices.Sorted(maps.Keys(Must(kernel.Residents())))
				g.Expect(loaded).To(Equal([]string{"moving", passing.Name, "steady"}))
				g.Expect(kernel.Identity("moving").SrcVersion).To(Equal(fmt.Sprint("moving:", edits)))
				readyLabels := slices.DeleteFunc(labels, func(key string) bool { return !nodeplan.IsReadyLabel(key) })
				g.Expect(readyLabels).To(ConsistOf(
					steady.Ref().ReadyLabel(), steady.Ref().PluginReadyLabel(v1beta1.RoleDevicePlugin),
					moving.ReadyLabel(),
					passing.ReadyLabel(), passing.PluginReadyLabel(v1beta1.RoleDevicePlugin),
				))
			}
		}).Should(Succeed())
		checkKernels()
		Expect(steadyPlugin()).To(Equal(firstPlugin))
	}
})
