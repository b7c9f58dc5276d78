package kernel

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modtree"
	"github.com/kernelmodules/kernel-modules/internal/statusmsg"
)

// step is one thing that modprobe would do for a load.
type step struct {
	// name is that of a module's file, or of an install command that belongs to no module.
	name string
	// options are all the parameters that the module would get.
	options string
}

// dryRun is what "modprobe --show-depends" has printed.
type dryRun struct {
	steps []step
	// inserted names the modules that modprobe would insert, in order.
	inserted []string
	// builtin names the modules that need no load, because they are built into the kernel.
	builtin []string
	// notFound is true if modprobe failed because it could not find a module.
	notFound bool
}

func parseDryRun(output string) *dryRun {
	result := &dryRun{}
	for line := range strings.Lines(output) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		subject, options, _ := strings.Cut(strings.TrimPrefix(rest, ": "), " ")
		switch name, isModule := modfile.NameOf(subject); {
		case verb == "builtin":
			result.builtin = append(result.builtin, name)
		case slices.ContainsFunc(result.steps, func(earlier step) bool { return earlier.name == name }):
		case verb == "install":
			result.steps = append(result.steps, step{name, options})
		case verb == "insmod" && isModule:
			result.steps, result.inserted = append(result.steps, step{name, options}), append(result.inserted, name)
		}
	}
	return result
}

// unlisted returns the names that the dry run does not mention. Each of them is an alias, or a missing module.
func (r *dryRun) unlisted(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(r.inserted, name) || slices.Contains(r.builtin, name)
	})
}

// lacksAny reports whether modprobe has not found one of the named modules.
func (r *dryRun) lacksAny(named []string) bool {
	// If modprobe lists only built-in modules, then an unlisted name is an alias of one of them.
	onlyBuiltin := len(r.builtin) > 0 && len(r.inserted) == 0
	return r.notFound || len(r.unlisted(named)) > 0 && !onlyBuiltin
}

// listParts fills in the load's Parts and Notes. It asks modprobe, because only modprobe knows how it resolves aliases
// and soft dependencies.
func (s *System) listParts(ctx context.Context, load *PreparedLoad) error {
	result, err := s.dryRun(ctx, load)
	if err != nil {
		return err
	}
	named, parameters := modprobe.Named(load.spec), modprobe.Parameters(load.spec)
	load.steps = result.steps
	for _, name := range result.inserted {
		module := load.selection.Modules[name]
		if module == nil {
			return fmt.Errorf("modprobe would insert %s, which the worker has not given it", name)
		}
		load.modules = append(load.modules, module)
		load.Parts = append(load.Parts, Part{
			Name: name, Parameters: parameters[name], Named: slices.Contains(named, name), FromHost: module.FromNode,
		})
	}
	unlisted := result.unlisted(named)
	unresolved := slices.DeleteFunc(slices.Clone(unlisted), func(alias string) bool {
		return load.applyAlias(alias, parameters[alias])
	})
	if err := s.checkComplete(load, result, unresolved); err != nil {
		return err
	}
	load.markDependencies()
	load.noteNodeCommands()
	if !load.hasInstallCommands() { // A command may load any module, which then gets its parameters.
		load.noteUnusedParameters(parameters, slices.Concat(result.inserted, unlisted))
	}
	load.findUnknownParameters()
	return nil
}

// markDependencies sets Required and Optional in the parts.
func (l *PreparedLoad) markDependencies() {
	named := modprobe.Named(l.spec)
	linked := l.selection.Follow(named, l.hardDependencies)
	wanted := l.selection.Follow(named, func(module *modtree.Module) []string {
		soft := l.imageConfig().SoftDependencies(module.Name)
		return slices.Concat(l.hardDependencies(module), module.Info.Needs, soft)
	})
	softOnNode := l.selection.WithDependencies(named)
	for i, module := range l.modules {
		part := &l.Parts[i]
		part.Required = !part.Named && slices.Contains(linked, module)
		part.Optional = !part.Named && slices.Contains(softOnNode, module) && !slices.Contains(wanted, module)
	}
}

// applyAlias marks the last of the parts that an alias stands for as named. It returns false if there is none.
func (l *PreparedLoad) applyAlias(alias string, parameters []string) bool {
	aliased := l.selection.Resolve(alias)
	for i, module := range slices.Backward(l.modules) {
		if slices.Contains(aliased, module) {
			l.Parts[i].Named = true
			l.Parts[i].Parameters = append(l.Parts[i].Parameters, parameters...)
			return true
		}
	}
	return false
}

// checkComplete returns an error if the load lacks a module that the spec names, or one that the node should provide.
func (s *System) checkComplete(load *PreparedLoad, result *dryRun, unresolved []string) error {
	if result.lacksAny(unresolved) {
		var leftOut []string
		if load.image == nil {
			// An alias may have led to one of these. With an image, they may have nothing to do with the named modules.
			leftOut = slices.Sorted(maps.Keys(load.selection.Unavailable))
		}
		notFound := s.node.explain(statusmsg.Errorf(v1beta1.ReasonModuleNotFound,
			"module %s is not in %s", strings.Join(unresolved, ", "), s.describeSource(load)))
		return cmp.Or(s.checkAvailable(load.selection, slices.Concat(unresolved, leftOut)), notFound)
	}
	if load.image != nil && slices.Contains(result.builtin, modprobe.Canonical(load.spec.ModuleName)) {
		return statusmsg.Errorf(v1beta1.ReasonForeignModule,
			"%s is built into the kernel, and cannot be replaced", load.spec.ModuleName)
	}
	var required []string
	for i, module := range load.modules {
		// Any other part is a soft dependency, or is among the indirect dependencies that the node's index lists.
		if load.Parts[i].Named || !module.FromNode {
			required = append(required, load.hardDependencies(module)...)
		}
	}
	return s.checkAvailable(load.selection, required)
}

func (l *PreparedLoad) hardDependencies(module *modtree.Module) []string {
	var names []string
	for _, name := range module.Info.Depends {
		names = append(names, name)
		if l.image == nil || l.image.Files[name] == "" {
			names = append(names, l.selection.Node.Deps[name].Needs...)
		}
	}
	return names
}

// checkAvailable returns an error if one of the names is a module of the node that cannot be used.
func (s *System) checkAvailable(selection *modtree.Selection, names []string) error {
	for _, name := range names {
		if err := selection.Unavailable[name]; err != nil {
			return s.node.explain(statusmsg.Errorf(v1beta1.ReasonHostError,
				"the node's module %s, at %s, cannot be used: %w", name, selection.Node.Files[name], err))
		}
	}
	return nil
}

func (s *System) dryRun(ctx context.Context, load *PreparedLoad) (*dryRun, error) {
	flags := []string{"--show-depends", "-C", filepath.Join(load.workDir, stepsFile), "-S", s.boot.Release}
	output, err := s.run(ctx, load, "modprobe", append(flags, load.args(modprobe.LoadLine(load.spec))...)...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil && !strings.Contains(err.Error(), "not found") {
		return nil, err
	}
	result := parseDryRun(output)
	result.notFound = err != nil
	return result, nil
}

// describeSource says, for a message, where modprobe has looked for modules.
func (s *System) describeSource(load *PreparedLoad) string {
	source := "the node's " + s.node.dir
	if load.image != nil {
		names := statusmsg.JoinFirst(slices.Concat(load.image.Names()), 10, ", ")
		source = fmt.Sprintf("%s of the image, which holds: %s", load.image.Dir, cmp.Or(names, "no modules"))
	}
	if blacklisted := load.blacklisted(); len(blacklisted) > 0 {
		source += ", or it is blacklisted in modprobe.d, as is " + strings.Join(blacklisted, ", ")
	}
	return source
}
