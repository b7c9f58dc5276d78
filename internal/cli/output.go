package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// format is the value of --output. It is empty for text.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "string" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("must be yaml or json")
	}
	*f = format(value)
	return nil
}

func outputFlag(cmd *cobra.Command) *format {
	f := new(format)
	cmd.Flags().VarP(f, "output", "o", "json or yaml")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
	return f
}

// print writes value, or else what asText does, with its tab-separated columns aligned.
func (f *format) print(cmd *cobra.Command, value any, asText func(*table)) error {
	if *f == "" {
		columns := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 3, ' ', 0)
		asText(&table{columns})
		return columns.Flush()
	}
	data, err := json.MarshalIndent(value, "", "    ")
	if data = append(data, '\n'); err == nil && *f == "yaml" {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(data)
	}
	return err
}

type table struct{ w io.Writer }

// row ignores an error, which the flush returns again.
func (t *table) row(format string, args ...any) {
	_, _ = fmt.Fprintf(t.w, format+"\n", args...)
}

// items is a list as -o json prints it.
type items[T any] struct {
	Items []T `json:"items"`
}
