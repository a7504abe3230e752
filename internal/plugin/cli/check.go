package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/install"
)

func newCheckCommand(s *session) *cobra.Command {
	var format reportFormat
	var lift bool
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Prove that each rule is enforced",
		Long: templates.LongDesc(`
			Dry-run a write that each rule must refuse, and look at the replicas, the certificate, the versions, the holds, and the marks on what contains a protected object. The command changes nothing unless you pass --lift-stale-holds.

			The exit code is 1 if a check failed, 2 if no check failed but one could not be run, and otherwise 0. A rule that only warns counts as failed.`),
		Example: templates.Examples(`
			# After an install or an upgrade
			kubectl fluxguard check`),
		Annotations: exitsLikeDiff(),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			installer, err := s.connectInstaller(install.Connect)
			if err != nil {
				return err
			}
			found, err := installer.Check(cmd.Context(), lift)
			if err != nil {
				return err
			}
			if format.structured() {
				err = format.encode(s.Out, found)
			} else {
				err = printResults(s, found)
			}
			hasFailed := found.Has(install.Failed)
			return exitFor(err, found.Has(install.Unknown) && !hasFailed, hasFailed)
		},
	}
	format.addFlag(cmd)
	cmd.Flags().BoolVar(&lift, "lift-stale-holds", false, "Lift the holds whose lock, transfer or protection has ended, and set the missing marks on whatever contains a protected object")
	return cmd
}

func printResults(s *session, found *install.Report) error {
	rows := [][]string{{"CHECK", "STATUS", "DETAIL"}}
	for _, result := range found.Items {
		rows = append(rows, []string{result.Check, string(result.Status), result.Detail})
		if result.Remedy != "" {
			rows = append(rows, []string{" ", " ", "-> " + result.Remedy})
		}
	}
	s.warnAll(found.Gaps)
	return printTable(s.Out, rows)
}
