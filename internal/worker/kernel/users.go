package kernel

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kernelmodules/kernel-modules/internal/worker/users"
)

// User is a process or a mount that uses a module.
type User = users.User

// Users returns the processes and mounts that use a module. It examines every process, so it is slow.
// A module can also have users that it does not find.
func (s *System) Users(part *Part) []User {
	aliases := slices.Concat(part.Aliases, s.hostAliases(part.Name))
	return s.finder().Find(users.Module{Name: part.Name, Aliases: aliases})
}

// AnyUserRemains reports whether one of the users that Users has returned still uses its module.
func (s *System) AnyUserRemains(found []User) bool {
	return s.finder().AnyRemains(found)
}

func (s *System) finder() *users.Finder {
	podLogs, _ := s.node.resolve("/var/log/pods")
	return &users.Finder{ProcDir: "/proc", SysDir: "/sys", PodLogDir: podLogs}
}

// hostAliases returns the aliases by which the node's own module of this name provides devices and file systems.
func (s *System) hostAliases(name string) []string {
	index, _ := s.node.resolve(filepath.Join(s.node.dir, "modules.alias"))
	file, err := os.Open(index)
	if err != nil {
		return nil
	}
	defer file.Close()
	var aliases []string
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if line, isForModule := strings.CutSuffix(lines.Text(), " "+name); isForModule {
			aliases = append(aliases, strings.TrimPrefix(line, "alias "))
		}
	}
	return usefulAliases(aliases)
}

func usefulAliases(aliases []string) []string {
	var useful []string
	for _, alias := range aliases {
		if users.IsUsefulAlias(alias) {
			useful = append(useful, alias)
		}
	}
	return useful
}
