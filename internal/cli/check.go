package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/install"
	"github.com/fluxguard/fluxguard/internal/version"
)

func newCheckCommand(s *session) *cobra.Command {
	var format reportFormat
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Prove that each rule is enforced",
		Long: templates.LongDesc(`
			Dry-run a write that each rule must refuse, and look at the replicas, the certificate, the versions and the holds. It changes nothing.

			The exit code is 0 if no check failed, 1 if one did, and 2 if none could be run. A rule that only warns has failed.`),
		Example: templates.Examples(`
			# After an install or an upgrade
			kubectl fluxguard check`),
		Annotations: exitsLikeDiff(),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, installer, err := s.connectInstaller()
			if err != nil {
				return err
			}
			results, err := installer.Check(cmd.Context(), c.Tools, version.String())
			if err != nil {
				return err
			}
			kinds, unavailable, err := c.kinds()
			if err != nil {
				return err
			}
			found := report[install.Result]{Items: append(results, install.CheckHolds(cmd.Context(), c.keeper(""), kinds)...)}
			for _, err := range unavailable {
				found.Gaps = append(found.Gaps, err.Error())
			}

			if format.structured() {
				err = format.encode(s.Out, found)
			} else {
				err = printResults(s, found)
			}
			if err == nil && slices.ContainsFunc(found.Items, func(r install.Result) bool { return r.Status == install.Failed }) {
				return exitFindings
			}
			return err
		},
	}
	format.addFlag(cmd)
	return cmd
}

func printResults(s *session, found report[install.Result]) error {
	rows := [][]string{{"CHECK", "STATUS", "DETAIL"}}
	for _, result := range found.Items {
		rows = append(rows, []string{result.Check, string(result.Status), result.Detail})
		if result.Remedy != "" {
			rows = append(rows, []string{" ", " ", "-> " + result.Remedy})
		}
	}
	for _, gap := range found.Gaps {
		s.warn("%s", gap)
	}
	return printTable(s.Out, rows)
}
