package snapshot

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kernelmodules/kernel-modules/api/v1beta1"
)

// addon-operator and the SDK each hold several copies of a run's snapshots, so in a large fleet their size decides
// how much memory is used. Half of that size is phrases that every entry or label repeats, and the filters replace them.
// If a phrase stops matching, the snapshots only get larger.
var (
	nodePhrases = abbreviations{
		`.ready":"","` + v1beta1.LabelPrefix,
		`","` + v1beta1.LabelPrefix,
		`.announced":"`,
	}
	configPhrases = abbreviations{
		`{"config":{"containerImage":"`,
		`","insecurePull":false,"kernelVersion":"`,
		`","modprobe":{"dirName":"/opt","moduleName":"`,
		`"}},"name":"`,
		`","namespace":"`,
		`","pullSecret":"pull-secret-`,
		`","serviceAccountName":"`,
	}
)

// abbreviations stand in JSON text as a tab and a letter. Nothing is lost, because
// jq's tojson never writes a tab, and no phrase starts with a letter.
type abbreviations []string

// filter returns the jq that abbreviates a string, to go at the end of a filter.
func (a abbreviations) filter() string {
	var jq strings.Builder
	for i, phrase := range a {
		fmt.Fprintf(&jq, ` | split(%q) | join("\t%c")`, phrase, 'a'+i)
	}
	return jq.String()
}

// expand gives back the text that went into filter.
func (a abbreviations) expand(short string) (string, error) {
	var text strings.Builder
	text.Grow(2 * len(short))
	for {
		before, after, found := strings.Cut(short, "\t")
		text.WriteString(before)
		if !found {
			return text.String(), nil
		}
		if after == "" || int(after[0]-'a') >= len(a) {
			return "", errors.New("an abbreviation is unknown")
		}
		text.WriteString(a[after[0]-'a'])
		short = after[1:]
	}
}
