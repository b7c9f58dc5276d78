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

// parseResidents reads /proc/modules. It leaves out the modules that are still being loaded.
func parseResidents(procModules string) map[string]Resident {
	residents := map[string]Resident{}
	for line := range strings.Lines(procModules) {
		fields := strings.Fields(line)
		if len(fields) < 5 || fields[4] == "Loading" {
			continue
		}
		r := Resident{Unloading: fields[4] == "Unloading"}
		r.References, _ = strconv.Atoi(fields[2]) // The field is "-" if the kernel does not support unloading.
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

// isResident reports whether a module is in the kernel, and has finished loading.
func isResident(name string) bool {
	state, err := readSysModule(name, "initstate")
	return err == nil && strings.TrimSpace(state) != "coming"
}

// Identity returns the identity of a module that is in the kernel.
func (s *System) Identity(name string) Identity {
	note, _ := readSysModule(name, "notes", ".note.gnu.build-id")
	srcVersion, _ := readSysModule(name, "srcversion")
	buildID := modfile.BuildID([]byte(note), binary.NativeEndian)
	return Identity{BuildID: buildID, SrcVersion: strings.TrimSpace(srcVersion)}
}

// ConflictingParameters compares a part's parameters with those of the module that is loaded under its name.
// For each one that differs, it returns "name=value" with the loaded value. It skips a parameter that the module does
// not show in sysfs.
func (s *System) ConflictingParameters(part *Part) []string {
	var conflicting []string
	for _, parameter := range part.Parameters {
		name, desired, hasValue := strings.Cut(parameter, "=")
		if !hasValue {
			desired = "1"
		}
		actual := s.Parameter(part.Name, modprobe.Canonical(name))
		if actual.IsReadable && !actual.Equals(strings.Trim(desired, `"`)) {
			conflicting = append(conflicting, name+"="+actual.Value)
		}
	}
	return conflicting
}

func readSysModule(elements ...string) (string, error) {
	data, err := os.ReadFile(filepath.Join("/sys/module", filepath.Join(elements...)))
	return string(data), err
}

// normalValue gives equal booleans and numbers the same spelling. The kernel shows "Y" for "1", and "16" for "0x10".
func normalValue(value string) string {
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
