package cli

import (
	"github.com/spf13/cobra"
)

const validateHelp = `Check Modules with the same rules as the cluster. For each problem, the command
names the file, the field and the cause. It exits with 1 if it finds a problem.`

func validateCommand() *cobra.Command {
	var files moduleFiles
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check Modules without a cluster",
		Long:  validateHelp,
		Args:  cobra.ExactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			valid, err := files.read(cmd)
			for _, m := range valid {
				cmd.Printf("%s is valid\n", sourceAndName(m))
			}
			return err
		},
	}
	files.addFlags(cmd)
	return cmd
}
