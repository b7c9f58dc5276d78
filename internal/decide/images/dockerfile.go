package images

import (
	"regexp"
	"slices"
	"strings"

	"github.com/a8m/envsubst/parse"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
	"github.com/kernelmodules/kernel-modules/internal/decide/mapping"
)

// Args returns a build's arguments. The last of a name wins.
func Args(module v1beta1.ModuleRef, match *mapping.Match) []v1beta1.BuildArg {
	return slices.Concat(match.Recipe.Build.BuildArgs, []v1beta1.BuildArg{
		{Name: "KERNEL_VERSION", Value: match.Release}, {Name: "KERNEL_FULL_VERSION", Value: match.Release},
		{Name: "MOD_NAME", Value: module.Name}, {Name: "MOD_NAMESPACE", Value: module.Namespace},
	})
}

var fromFlag = regexp.MustCompile(`^--(?:mount=(?:.*,)?)?from=([^,]+)`)

var continuation = regexp.MustCompile(`\\[ \t]*\r?\n`)

// BaseImages returns those that a Dockerfile names in FROM, COPY --from and RUN --mount. A name with an unknown variable stays as it is written.
func BaseImages(dockerfile string, args []v1beta1.BuildArg) []string {
	var env, images []string // the first of a name in env wins
	for _, arg := range slices.Backward(args) {
		env = append(env, arg.Name+"="+arg.Value)
	}
	expand := func(text string) string {
		expanded, err := parse.New("", env, parse.NoUnset).Parse(strings.Trim(text, `"'`))
		if err != nil {
			return text
		}
		return expanded
	}
	stages := []string{"scratch"}
	use := func(name string) {
		if name = expand(name); !slices.Contains(stages, strings.ToLower(name)) && strings.Trim(name, "0123456789") != "" {
			images = append(images, name)
		}
	}
	for line := range strings.Lines(continuation.ReplaceAllString(dockerfile, "")) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch instruction, rest := strings.ToUpper(words[0]), words[1:]; instruction {
		case "ARG":
			for _, arg := range rest {
				if name, value, hasDefault := strings.Cut(arg, "="); hasDefault {
					env = append(env, name+"="+expand(value))
				}
			}
		case "COPY", "RUN":
			for _, word := range rest {
				if from := fromFlag.FindStringSubmatch(word); from != nil {
					use(from[1])
				}
			}
		case "FROM":
			if rest = slices.DeleteFunc(rest, func(word string) bool { return strings.HasPrefix(word, "--") }); len(rest) > 0 {
				use(rest[0])
			}
			if len(rest) > 2 {
				stages = append(stages, strings.ToLower(rest[2]))
			}
		}
	}
	return images
}
