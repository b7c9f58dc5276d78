package dist_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kernelmodules/kernel-modules/internal/cli"
	"github.com/kernelmodules/kernel-modules/internal/operator"
	"github.com/kernelmodules/kernel-modules/internal/thirdparty/deckhouse"
	. "github.com/kernelmodules/kernel-modules/test/e2e/kit"
	"github.com/kernelmodules/kernel-modules/test/fixture"
)

func read(path ...string) string {
	return string(Must(os.ReadFile(checkout.Path(path...))))
}

// pages returns the manual, by each page's path in the checkout.
func pages() map[string]string {
	found := map[string]string{}
	for _, glob := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		for _, name := range Must(fs.Glob(os.DirFS(checkout.Path()), glob)) {
			found[name] = read(name)
		}
	}
	return found
}

func matches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func anchors(page string) (found []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range matches(`(?m)^#+ (.*)$`, page) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading), "")
		found = append(found, strings.ReplaceAll(words, " ", "-"))
	}
	return found
}

type moduleSource struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     struct {
		Registry struct{ Repo, Scheme, DockerCfg, CA string }
	}
}

// expectValid takes a whole object, a Module's spec, or a values file.
func expectValid(source, document string) {
	GinkgoHelper()
	var head struct {
		metav1.TypeMeta
		Spec, KernelModules json.RawMessage
	}
	Expect(yaml.Unmarshal([]byte(document), &head)).To(Succeed(), source)
	expectValidSettings := func(config string) {
		validator := Must(operator.NewSettingsValidator(checkout.Path()))
		status := validator.Status(fixture.FromYAML[deckhouse.ModuleConfig](config))
		Expect(status.Message).To(BeEmpty(), source)
	}
	switch {
	case head.KernelModules != nil:
		own := *fixture.FromYAML[map[string]json.RawMessage](string(head.KernelModules))
		delete(own, "registry")
		expectValidSettings("spec: {version: 1, settings: " + fixture.JSON(own) + "}")
		return
	case head.Kind == "ModuleSource": // The sandbox does not have this CRD of Deckhouse's.
		Expect(fixture.FromYAML[moduleSource](document).Spec.Registry.Repo).NotTo(BeEmpty())
		return
	case head.Kind == "ModuleConfig":
		expectValidSettings(document)
	case head.Kind == "":
		m := fixture.Module("default", "example", "a:1", fixture.Selector{})
		Expect(yaml.UnmarshalStrict([]byte(document), m)).To(Succeed(), source)
		document = fixture.JSON(m)
	}
	// The real webhook answers this.
	_, err := k.Kubectl(ctx, document, "apply", "--dry-run=server", "--validate=strict", "-f", "-")
	Expect(err).NotTo(HaveOccurred(), source)
}

// kmodCommands returns the arguments of each kubectl kmod that starts a line of a page, or follows a pipe.
func kmodCommands(page string) []string {
	return matches(`(?m)(?:^ *|^\$ |\| )(?:kubectl kmod|bin/kubectl-kmod) ([^#|>\n]*)`, page)
}

// checkUsage returns the error that kubectl kmod would give for its arguments, without running the command.
func checkUsage(arguments string) error {
	root := cli.NewCommand()
	root.InitDefaultCompletionCmd()
	command, rest, err := root.Find(strings.Fields(arguments))
	if err != nil {
		return err
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	return errors.Join(
		command.ValidateArgs(command.Flags().Args()),
		command.ValidateRequiredFlags(),
		command.ValidateFlagGroups(),
	)
}

var _ = Describe("The manual", func() {
	It("has only examples that a cluster accepts", func() {
		k.Run("create namespace drivers")
		examples := map[string][]string{}
		for name, page := range pages() {
			blocks := matches("(?s)```yaml\n(.*?)```", page)
			hereDocuments := matches("(?s)<<'?EOF'?\n(.*?)EOF", page)
			examples[name] = slices.Concat(blocks, hereDocuments)
		}
		for _, glob := range []string{"/examples/*.yaml", "/examples/*/*.yaml"} {
			for _, name := range Must(filepath.Glob(dir + glob)) {
				examples[name] = []string{string(Must(os.ReadFile(name)))}
			}
		}
		checked := 0
		for name, texts := range examples {
			for _, text := range texts {
				for document := range strings.SplitSeq(text, "\n---\n") {
					expectValid(name, document)
					checked++
				}
			}
		}
		Expect(checked).To(BeNumerically(">", 12))
	})

	It("has only commands and flags that kubectl kmod knows", func() {
		checked := 0
		for name, page := range pages() {
			for _, arguments := range kmodCommands(page) {
				Expect(checkUsage(arguments)).To(Succeed(), "%s: kubectl kmod %s", name, arguments)
				checked++
			}
		}
		Expect(checked).To(BeNumerically(">", 20))
	})

	DescribeTable("would fail that check with",
		func(line, complaint string) {
			commands := kmodCommands(line)
			Expect(commands).To(HaveLen(1))
			Expect(checkUsage(commands[0])).To(MatchError(ContainSubstring(complaint)))
		},
		Entry("an unknown command", "kubectl kmod state hello", `unknown command "state"`),
		Entry("an unknown subcommand", "kubectl kmod rollout restart hello", `unknown command "restart"`),
		Entry("an unknown flag", "kubectl kmod status --everything", "unknown flag: --everything"),
		Entry("a flag of another command", "kubectl kmod rollout undo hello --watch", "unknown flag: --watch"),
		Entry("too few arguments", "kubectl kmod explain hello", "accepts 2 arg(s), received 1"),
		Entry("too many arguments", "kubectl kmod rollout status hello node-1", "accepts 1 arg(s), received 2"),
		Entry("a missing flag", "kubectl kmod validate", `"filename" not set`),
		Entry("a mistake after a pipe", "kubectl get nodes | kubectl kmod plan --node -", "unknown flag: --node"),
	)

	It("has no broken link", func() {
		for name, page := range pages() {
			for _, link := range matches(`\]\(([^):]+)\)`, page) {
				file, anchor, hasAnchor := strings.Cut(link, "#")
				target := path.Join(path.Dir(name), cmp.Or(file, path.Base(name)))
				Expect(checkout.Path(target)).To(BeAnExistingFile(), name)
				if hasAnchor {
					Expect(anchors(read(target))).To(ContainElement(anchor), name)
				}
			}
		}
	})

	It("explains every reason, alert and series", func() {
		troubleshooting, rules := read("docs", "troubleshooting.md"), read("monitoring", "rules.yaml")
		reasonSources := read("api", "v1beta1", "reasons.go") +
			read("api", "v1beta1", "image.go") +
			read("api", "hub", "v1beta1", "managedclustermodule.go") +
			read("internal", "controller", "lifecycle", "readiness.go")
		for _, reason := range matches(`\tReason\w+ += "(\w+)"`, reasonSources) {
			Expect(troubleshooting).To(ContainSubstring("`" + reason + "`"))
		}
		for _, reason := range matches(`Reason\w+ += "(\w+)"`, read("api", "v1beta1", "nodepolicy.go")) {
			Expect(read("docs", "policies.md")).To(ContainSubstring("`" + reason + "`"))
		}
		sections := matches(`troubleshooting.md#(\w+)`, rules)
		Expect(sections).To(HaveLen(strings.Count(rules, "- alert:")))
		Expect(anchors(troubleshooting)).To(ContainElements(sections))

		metricSources := read("internal", "exporter", "state.go") + read("internal", "exporter", "history.go") +
			read("internal", "exporter", "policies.go")
		served := matches(`"(kmm_\w+)"`, metricSources)
		Expect(matches("`(kmm_\\w+)`", read("docs", "monitoring.md"))).To(ContainElements(served))
		for _, used := range matches(`(kmm_\w+)`, rules+read("monitoring", "dashboard.json")) {
			Expect(served).To(ContainElement(strings.TrimSuffix(used, "_bucket")))
		}
	})
})
