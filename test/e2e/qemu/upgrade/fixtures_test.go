package upgrade_test

import (
	"flag"
	"path"
	"path/filepath"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/test/cluster"
)

var fixtures = flag.String("fixtures", "", "a directory to save what the previous release has stored in, for test/released")

// saveFixtures copies the node's state and the API's objects. A line of text stands for each compiled module.
func saveFixtures() {
	if *fixtures == "" {
		return
	}
	files := map[string]string{}
	for name := range strings.FieldsSeq(sh("cd /var/lib; find kernel-modules/journal.json kernel-modules/images firmware -type f")) {
		if files[name] = "a kernel module\n"; path.Ext(name) != ".ko" {
			files[name] = sh("cat /var/lib/" + name)
		}
	}
	for _, kind := range []string{"kmod", "nmc", "controllerrevisions", "daemonsets"} {
		files[filepath.Join("api", kind+".yaml")] = k.Run("get " + kind + " -o yaml")
	}
	Expect(cluster.WriteFiles(*fixtures, files)).To(Succeed())
}
