package policy

import (
	"context"
	"log/slog"
	"reflect"
	"time"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/worker/kernel"
)

const (
	// retryDelay is how long the result of a failed change, or of a slow search, is kept.
	retryDelay = time.Minute
	// filesDelay is how long the Enforcer relies on what it has found among the node's module files.
	filesDelay = 10 * time.Minute
	// loadedAgainTime is how long the Enforcer reports that someone has loaded a denied module.
	loadedAgainTime = time.Minute
)

// Kernel is the node's kernel. kernel.System documents the methods.
type Kernel interface {
	Boot() kernel.Boot
	Residents() (map[string]kernel.Resident, error)
	Origins(names []string) (map[string]kernel.Origin, error)
	Users(part *kernel.Part) []kernel.User
	Prepare(ctx context.Context, imageRoot string, spec *v1beta1.ModprobeSpec) (*kernel.PreparedLoad, error)
	Load(ctx context.Context, load *kernel.PreparedLoad) (ignored []string, err error)
	Remove(name string) error
	Parameter(module, name string) kernel.Parameter
	SetParameter(module, name, value string) error
}

// Files are the node's files that apply the policies without the worker. hostfs.Disk documents the methods.
type Files interface {
	Deny(modules []string) error
	LoadAtEachBoot(modules []v1beta1.ModprobeSpec) error
}

// Enforcer applies the policies of one node, for one boot. It is not safe for concurrent use.
type Enforcer struct {
	kernel Kernel
	files  Files
	save   func(State) error
	log    *slog.Logger

	state State
	// policies are those of the last run. When they change, everything is tried again.
	policies []v1beta1.NodePolicy
	origins  cache[map[string]kernel.Origin]
	previews cache[*preview]
	users    cache[string]
	// failures has the errors of unloads, loads and writes of parameters, by their keys.
	failures cache[error]
	// wasOut has the denied modules that a run has left out of the kernel.
	wasOut map[string]bool
	// loadedAgain has the time at which each of those was last found loaded.
	loadedAgain map[string]time.Time
	// readBack has what the kernel showed after a parameter was set, by its key. The kernel may round a value.
	readBack map[string]string
	// unfinished has the results to come of the changes that have outlasted kernelTimeout, by module.
	unfinished map[string]chan error
}

// New returns an Enforcer that continues from a state. save returns once a new state is on the disk.
func New(k Kernel, files Files, state *State, save func(State) error, log *slog.Logger) *Enforcer {
	return &Enforcer{
		kernel: k, files: files, save: save, log: log, state: state.inBoot(k.Boot().ID),
		wasOut: map[string]bool{}, loadedAgain: map[string]time.Time{}, readBack: map[string]string{},
		unfinished: map[string]chan error{},
	}
}

// Input is what one run works on.
type Input struct {
	Policies []v1beta1.NodePolicy
	// NeededBy has a Module for each kernel module that is a part of its load. The hooks pace the unload of those.
	NeededBy map[string]v1beta1.ModuleRef
	// Pinned has those of them that stay until a reboot, because of the unloadPolicy Never.
	Pinned map[string]bool
	// ReplacedBy has a Module for each kernel module that it provides itself, or removes.
	ReplacedBy map[string]v1beta1.ModuleRef
	// OnlyInspect makes the run change nothing.
	OnlyInspect bool
}

// run is one run of an Enforcer.
type run struct {
	*Enforcer
	*Input
	rules     *Rules
	residents map[string]kernel.Resident
	origin    map[string]kernel.Origin
	// denyErr and loadErr are the results of writing the node's files.
	denyErr, loadErr error
}

// Run applies the policies, and returns a report for each. isDone is false if something is left to undo, so that
// another run is needed even if there are no policies.
func (e *Enforcer) Run(ctx context.Context, input *Input) (reports []v1beta1.PolicyReport, isDone bool) {
	if !reflect.DeepEqual(e.policies, input.Policies) {
		e.policies, e.origins, e.previews, e.failures = input.Policies, nil, nil, nil
	}
	r := &run{Enforcer: e, Input: input, rules: RulesOf(input.Policies)}
	if !r.OnlyInspect {
		r.denyErr = r.files.Deny(r.rules.denied())
	}
	err := r.look()
	if err == nil && !r.OnlyInspect {
		r.unloadDenied()
		r.restoreAllowed(ctx)
		r.applyLoads(ctx)
		err = r.saveState()
	}
	for i := range input.Policies {
		reports = append(reports, r.report(ctx, &input.Policies[i], err))
	}
	return reports, err == nil && r.denyErr == nil && r.loadErr == nil
}

// look reads what the kernel has loaded, and where it would find the policies' modules.
func (r *run) look() (err error) {
	r.residents, err = r.kernel.Residents()
	if err != nil || len(r.Policies) == 0 {
		return err
	}
	if known, isFresh := r.origins.get(""); isFresh {
		r.origin = known
		return nil
	}
	var names []string
	for _, p := range r.Policies {
		for _, name := range p.Deny {
			names = append(names, modprobe.Canonical(name))
		}
		for _, entry := range p.Load {
			names = append(names, modprobe.Canonical(entry.Name))
		}
	}
	r.origin, err = r.kernel.Origins(names)
	if err == nil {
		r.origins.set("", r.origin, filesDelay)
	}
	return err
}

// lookAgain is called after a change to the kernel.
func (r *run) lookAgain() {
	if residents, err := r.kernel.Residents(); err == nil {
		r.residents = residents
	}
}

func (r *run) isResident(name string) bool {
	_, found := r.residents[name]
	return found
}

func (r *run) saveState() error {
	return r.save(r.state.stored())
}

// try makes a change, unless it has failed a moment ago. It reports whether the change has been made.
func (r *run) try(key string, change func() error) bool {
	if _, hasFailed := r.failures.get(key); hasFailed {
		return false
	}
	err := change()
	if err != nil {
		r.log.Warn("cannot apply a policy", "change", key, "error", err)
		r.failures.set(key, err, retryDelay)
	} else {
		r.log.Info("applied a policy", "change", key)
		delete(r.failures, key)
	}
	r.lookAgain()
	return err == nil
}

// failure returns the error of the last attempt at a change, or nil.
func (r *run) failure(key string) error {
	return r.failures[key].value
}

// cache keeps values for a while.
type cache[T any] map[string]cached[T]

type cached[T any] struct {
	value   T
	expires time.Time
}

func (c *cache[T]) get(key string) (value T, isFresh bool) {
	entry := (*c)[key]
	return entry.value, time.Now().Before(entry.expires)
}

func (c *cache[T]) set(key string, value T, lifetime time.Duration) {
	if *c == nil {
		*c = cache[T]{}
	}
	(*c)[key] = cached[T]{value, time.Now().Add(lifetime)}
}
