// Package modprobe knows modprobe's command line and its way of naming modules.
package modprobe

import (
	"regexp"
	"slices"
	"strings"
)

// The long names of the flags that take a value.
const (
	FlagConfig     = "config"
	FlagDirName    = "dirname"
	FlagSetVersion = "set-version"
	flagWait       = "wait"
)

var valueFlags = map[byte]string{'C': FlagConfig, 'd': FlagDirName, 'S': FlagSetVersion, 'w': flagWait}

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// ValidName reports whether name is safe as a module's name, on a command line and in a config file.
func ValidName(name string) bool {
	return validName.MatchString(name)
}

var validOption = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*(=[^\\\p{Cc}]*)?$`)

// ValidOption reports whether a module's parameter is safe in a config file.
func ValidOption(option string) bool {
	return validOption.MatchString(option)
}

// Canonical returns a module's name as the kernel spells it.
func Canonical(name string) string {
	return strings.ReplaceAll(name, "-", "_")
}

// CommandLine is a list of arguments as getopt reads it.
type CommandLine struct {
	// Switches are the flags without a value, each on its own, as in "-v" and "--force".
	Switches []string
	// Values are the flags that take a value, by long name. The last one given counts.
	Values map[string]string
	// Operands are the names of modules, and their parameters.
	Operands []string
}

// Parse reads args as modprobe would: flags may come anywhere before "--",
// short ones may be run together, and long ones may be abbreviated.
func Parse(args []string) CommandLine {
	line := CommandLine{Values: map[string]string{}}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		var flag, value string
		var hasValue bool
		switch {
		case arg == "--":
			line.Operands = append(line.Operands, args...)
			return line
		case strings.HasPrefix(arg, "--"):
			flag, value, hasValue = line.long(arg)
		case len(arg) > 1 && arg[0] == '-':
			flag, value = line.short(arg)
			hasValue = value != ""
		default:
			line.Operands = append(line.Operands, arg)
		}
		if flag == "" {
			continue
		}
		if !hasValue && len(args) > 0 {
			value, args = args[0], args[1:]
		}
		line.Values[flag] = value
	}
	return line
}

func (l *CommandLine) long(arg string) (flag, value string, hasValue bool) {
	name, value, hasValue := strings.Cut(arg[2:], "=")
	for _, full := range valueFlags {
		if name != "" && strings.HasPrefix(full, name) {
			return full, value, hasValue
		}
	}
	l.Switches = append(l.Switches, arg)
	return "", "", false
}

func (l *CommandLine) short(arg string) (flag, value string) {
	for i := 1; i < len(arg); i++ {
		if full, ok := valueFlags[arg[i]]; ok {
			return full, arg[i+1:]
		}
		l.Switches = append(l.Switches, "-"+arg[i:i+1])
	}
	return "", ""
}

// Has reports whether any of the switches was given.
func (l *CommandLine) Has(switches ...string) bool {
	return slices.ContainsFunc(l.Switches, func(s string) bool { return slices.Contains(switches, s) })
}

// Modules returns the operands that name modules, without the parameters.
func (l *CommandLine) Modules() []string {
	if l.Has("-a", "--all", "-r", "--remove") {
		return l.Operands
	}
	return l.Operands[:min(1, len(l.Operands))]
}

// Args returns the command line without the flags that say where modprobe
// reads from: the worker sets those.
func (l *CommandLine) Args() []string {
	args := slices.Clone(l.Switches)
	if wait, ok := l.Values[flagWait]; ok {
		args = append(args, "--wait="+wait)
	}
	return append(append(args, "--"), l.Operands...)
}
