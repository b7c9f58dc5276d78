package kernel

import (
	"cmp"
	"context"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fvbommel/sortorder"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// This file deals with the kernels that the node has installed besides the running one.

var (
	// validRelease matches what the NMC's status accepts as a kernel release.
	validRelease = regexp.MustCompile(`^[0-9][A-Za-z0-9._+~-]{0,63}$`)
	// leadingNumbers matches the part of a release before its flavour or its distribution's name.
	leadingNumbers = regexp.MustCompile(`^[0-9]+([.-][0-9]+)*`)
)

// IsRelease reports whether a name could be a kernel's release.
func IsRelease(name string) bool {
	return validRelease.MatchString(name)
}

// Installed returns the releases of the kernels that are installed on the node.
//
// A kernel's package brings modules.builtin, and its last step writes modules.dep. A directory that lacks either has
// only headers, or what is left of a removed kernel, or a kernel that is being installed.
func (s *System) Installed() []string {
	has := func(dir, name string) bool {
		_, info := s.node.resolve(path.Join(dir, name))
		return info != nil
	}
	parent := path.Dir(s.node.dir)
	resolved, _ := s.node.resolve(parent)
	entries, _ := os.ReadDir(resolved) // A node whose kernel has no modules need not have the directory.
	var releases []string
	for _, entry := range entries {
		dir := path.Join(parent, entry.Name())
		if IsRelease(entry.Name()) && has(dir, "modules.builtin") && has(dir, "modules.dep") {
			releases = append(releases, entry.Name())
		}
	}
	return releases
}

// PrepareFor is Prepare for another of the installed kernels. The result must not be loaded.
func (s *System) PrepareFor(
	ctx context.Context, release, imageRoot string, spec *v1beta1.ModprobeSpec,
) (*PreparedLoad, error) {
	other := *s
	other.boot = Boot{Release: release}
	other.node.dir = path.Join(path.Dir(s.node.dir), release)
	other.target = sync.OnceValue(other.readTarget)
	return other.Prepare(ctx, imageRoot, spec)
}

// NewerThan returns those of the releases that are newer than the running one. The newest is last.
//
// It leaves out the debug kernels of Red Hat's family, because a node does not boot one unless it is told to.
func NewerThan(running string, releases []string) []string {
	const debug = "+debug"
	newer := slices.DeleteFunc(slices.Clone(releases), func(release string) bool {
		isDebug := strings.HasSuffix(release, debug) && !strings.HasSuffix(running, debug)
		return isDebug || compareReleases(release, running) <= 0 || v1beta1.KernelVersion(release) == running
	})
	slices.SortFunc(newer, compareReleases)
	return newer
}

// compareReleases compares the leading numbers first, so 5.14.0-427.13.1.el9_4 is newer than 5.14.0-427.el9.
// A release candidate is older than its release.
func compareReleases(a, b string) int {
	numbersA, restA := splitRelease(a)
	numbersB, restB := splitRelease(b)
	isFinalA, isFinalB := !strings.HasPrefix(restA, "-rc"), !strings.HasPrefix(restB, "-rc")
	return cmp.Or(
		slices.Compare(numbersA, numbersB),
		compareTruth(isFinalA, isFinalB),
		compareTruth(sortorder.NaturalLess(restB, restA), sortorder.NaturalLess(restA, restB)),
	)
}

func splitRelease(release string) (numbers []int, rest string) {
	leading := leadingNumbers.FindString(release)
	for field := range strings.FieldsFuncSeq(leading, func(r rune) bool { return r == '.' || r == '-' }) {
		number, _ := strconv.Atoi(field)
		numbers = append(numbers, number)
	}
	return numbers, release[len(leading):]
}

func compareTruth(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
