// Package filters_test runs every jq filter of the hook binary as Deckhouse's engine does.
package filters_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/kernelmodules/kernel-modules/internal/controller/settings"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
)

// engine is built from the directory of that name.
const engine = "../../bin/filter-engine"

var hooks = flag.String("hooks", "../../bin/modules/kernel-modules/hooks/kernel-modules", "the hook binary to check")

func TestFilters(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "filters")
}

type binding struct {
	Name, APIVersion, Kind, JqFilter string
}

// bindings asks the hook binary, so that a new binding is checked without a change here.
func bindings() []binding {
	var all []binding
	for _, ownOperator := range []string{"", "true"} {
		command := exec.Command(*hooks, "hook", "config")
		command.Env = []string{"MODULE_NAME=" + settings.ModuleName, settings.OwnOperatorVariable + "=" + ownOperator}
		output, err := command.Output()
		Expect(err).NotTo(HaveOccurred(), "run make build first")
		var config struct {
			Hooks []struct{ Kubernetes []binding }
		}
		Expect(json.Unmarshal(output, &config)).To(Succeed())
		for _, hook := range config.Hooks {
			for _, b := range hook.Kubernetes {
				if !slices.Contains(all, b) {
					all = append(all, b)
				}
			}
		}
	}
	return all
}

// firstProblem describes the first object on which a filter fails under Deckhouse, or gives a wrong result.
// It returns "" if there is none.
func firstProblem(b binding) string {
	objects := samples(b)
	var input bytes.Buffer
	for _, object := range objects {
		input.Write(object.json)
	}
	command := exec.Command(engine, b.JqFilter)
	command.Stdin, command.Stderr = &input, GinkgoWriter
	outcomes := json.NewDecoder(bytes.NewReader(Must(command.Output())))
	for _, object := range objects {
		var outcome struct {
			Engine, Plain struct{ JSON, Failure string }
		}
		Expect(outcomes.Decode(&outcome)).To(Succeed())
		switch {
		case outcome.Engine.Failure != "":
			return fmt.Sprintf("%s fails on %s: %s", b.Name, object.about, outcome.Engine.Failure)
		case outcome.Engine != outcome.Plain:
			actual, expected := outcome.Engine.JSON, outcome.Plain.JSON
			return fmt.Sprintf("%s is wrong for %s: %s instead of %s", b.Name, object.about, actual, expected)
		}
	}
	return ""
}

var _ = Describe("Under Deckhouse's jq libraries", func() {
	It("every filter of the hook binary gives the right result", func() {
		all := bindings()
		Expect(all).To(ContainElement(HaveField("Kind", "NodeModulesConfig")))
		var problems []string
		for _, b := range all {
			if found := firstProblem(b); found != "" {
				problems = append(problems, found)
			}
		}
		Expect(problems).To(BeEmpty())
	})

	DescribeTable("this suite finds the problem with a filter that",
		func(filter, found string) {
			b := binding{Name: "filter", APIVersion: "apps/v1", Kind: "Deployment", JqFilter: filter}
			Expect(firstProblem(b)).To(ContainSubstring(found))
		},
		Entry("adds numbers", `.spec.replicas + .status.replicas`, "fails"),
		Entry("compares a number", `.spec.replicas > 0`, "is wrong"),
		Entry("serialises a number", `.metadata | tojson`, "panic"),
		Entry("does so only for one string",
			`select(.status.conditions[0].type == "Available") | .metadata | tojson`, "panic"),
		Entry("does so only without another number",
			`select(.spec | has("replicas") | not) | .metadata | tojson`, "panic"),
	)
})
