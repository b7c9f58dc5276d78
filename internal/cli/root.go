// Package cli is the kubectl-kmod command.
package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// NewCommand returns the command with all of its subcommands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-kmod",
		Short:         "Check, follow and steer kernel Modules",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kmod"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(validateCommand(), planCommand(), statusCommand(), explainCommand(), rolloutCommand(), migrateCommand(),
		packCommand(), signCommand(), inspectCommand(), imagesCommand())
	return root
}

// Run runs the command, and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := NewCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.Execute(); err != nil {
		_, _ = fmt.Fprintln(stderr, err)
		if errors.Is(err, errUnfinished) {
			return 2
		}
		return 1
	}
	return 0
}
