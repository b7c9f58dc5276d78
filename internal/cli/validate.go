package cli

import (
	"github.com/spf13/cobra"
)

func validateCommand() *cobra.Command {
	var files moduleFiles
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check Modules without a cluster",
		Long:  "Check Modules by the rules that the cluster applies. Exits with 1 if any has a fault, and names the file, the field and the cause.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			valid, err := files.read(cmd)
			for _, m := range valid {
				cmd.Printf("%s is valid\n", label(m))
			}
			return err
		},
	}
	files.addFlags(cmd)
	return cmd
}
