// Package cli implements kubectl kmod, the plugin for kubectl. Each subcommand has a file of its own. They share
// cluster.go to reach a cluster, files.go to read manifests, store.go to read and write images, and output.go to print.
package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// The exit codes of the command.
const (
	exitSuccess    = 0
	exitFailure    = 1
	exitUnfinished = 2
)

// NewCommand returns the command with all of its subcommands.
func NewCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-kmod",
		Short:         "Check Modules, manage their rollouts, and make kmod images",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl kmod"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(validateCommand(), planCommand())
	root.AddCommand(statusCommand(), explainCommand(), rolloutCommand(), migrateCommand())
	root.AddCommand(packCommand(), signCommand(), inspectCommand(), imagesCommand())
	return root
}

// Run runs the command, and returns its exit code.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := NewCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.Execute()
	if err == nil {
		return exitSuccess
	}
	_, _ = fmt.Fprintln(stderr, err)
	if errors.Is(err, errUnfinished) {
		return exitUnfinished
	}
	return exitFailure
}
