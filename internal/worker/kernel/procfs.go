package kernel

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/kmod/modfile"
	"github.com/kernelmodules/kernel-modules/internal/kmod/modprobe"
)

// Residents returns the modules that are in the kernel, by name.
func (s *System) Residents() (map[string]Resident, error) {
	data, err := os.ReadFile("/proc/modules")
	return parseResidents(string(data)), err
}

// parseResidents leaves out modules that are still starting or already leaving.
func parseResidents(procModules string) map[string]Resident {
	residents := map[string]Resident{}
	for line := range strings.Lines(procModules) {
		fields := strings.Fields(line)
		if len(fields) < 5 || fields[4] != "Live" {
			continue
		}
		var r Resident
		r.References, _ = strconv.Atoi(fields[2]) // "-" where the kernel cannot unload at all
		for holder := range strings.SplitSeq(fields[3], ",") {
			switch holder {
			case "", "-":
			case "[permanent]":
				r.Permanent = true
			default:
				r.Holders = append(r.Holders, holder)
			}
		}
		residents[fields[0]] = r
	}
	return residents
}

// Identity returns the identity of a module that is in the kernel.
func (s *System) Identity(name string) Identity {
	note, _ := readSysModule(name, "notes", ".note.gnu.build-id")
	srcVersion, _ := readSysModule(name, "srcversion")
	return Identity{BuildID: modfile.BuildID([]byte(note), binary.NativeEndian), SrcVersion: strings.TrimSpace(srcVersion)}
}

// Contradicted returns those of a part's parameters for which the module in the
// kernel shows another value. It cannot judge a parameter that the module does not show.
func (s *System) Contradicted(part *Part) []string {
	var contradicted []string
	for _, parameter := range part.Parameters {
		name, want, hasValue := strings.Cut(parameter, "=")
		if !hasValue {
			want = "1"
		}
		have, err := readSysModule(part.Name, "parameters", filepath.Base(modprobe.Canonical(name)))
		if have = strings.TrimSuffix(have, "\n"); err == nil && !sameValue(strings.Trim(want, `"`), have) {
			contradicted = append(contradicted, name+"="+have)
		}
	}
	return contradicted
}

func readSysModule(elements ...string) (string, error) {
	data, err := os.ReadFile(filepath.Join("/sys/module", filepath.Join(elements...)))
	return string(data), err
}

// sameValue allows for the kernel's own way of writing booleans and numbers.
func sameValue(given, shown string) bool {
	normal := func(value string) string {
		switch strings.ToLower(value) {
		case "y", "yes", "on", "true":
			return "1"
		case "n", "no", "off", "false":
			return "0"
		}
		if number, err := strconv.ParseInt(value, 0, 64); err == nil {
			return strconv.FormatInt(number, 10)
		}
		return value
	}
	return normal(given) == normal(shown)
}
