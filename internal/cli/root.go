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
	root.AddCommand(statusCommand(), explainCommand(), nodeCommand(), rolloutCommand(), migrateCommand())
	root.AddCommand(rebootCheckCommand())
	root.AddCommand(packCommand(), signCommand(), inspectCommand(), imagesCommand())
	addUsageToErrors(root)
	return root
}

// addUsageToErrors makes an error about a command's arguments say which arguments the command takes.
func addUsageToErrors(parent *cobra.Command) {
	for _, command := range parent.Commands() {
		addUsageToErrors(command)
		command.Args = withUsage(command.Args)
	}
}

func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		err := check(cmd, args)
		if err == nil {
			return nil
		}
		return fmt.Errorf("%w\nUsage: %s\nFor more, run %s --help", err, cmd.UseLine(), cmd.CommandPath())
	}
}

// Run runs the command, and returns its exit code. It escapes the control characters in all that the command prints.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	stdout, stderr = escapingWriter{stdout}, escapingWriter{stderr}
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
