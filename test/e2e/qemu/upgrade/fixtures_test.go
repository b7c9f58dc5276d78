package upgrade_test

import (
	"flag"
	"path"
	"path/filepath"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/test/cluster"
)

var fixtures = flag.String("fixtures", "", "a directory in test/released, to save what the previous release stored")

// saveFixtures copies the node's state and the API's objects. A line of text stands for each compiled module.
func saveFixtures() {
	if *fixtures == "" {
		return
	}
	files := map[string]string{}
	names := sh("cd /var/lib; find kernel-modules/journal.json kernel-modules/images firmware -type f")
	for name := range strings.FieldsSeq(names) {
		if path.Ext(name) == ".ko" {
			files[name] = "a kernel module\n"
		} else {
			files[name] = sh("cat /var/lib/" + name)
		}
	}
	for _, kind := range []string{"kmod", "nmc", "controllerrevisions", "daemonsets"} {
		files[filepath.Join("api", kind+".yaml")] = k.Run("get " + kind + " -o yaml")
	}
	Expect(cluster.WriteFiles(*fixtures, files)).To(Succeed())
}
