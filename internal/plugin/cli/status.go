package cli

import (
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/status"
)

func newStatusCommand(s *session) *cobra.Command {
	var format reportFormat
	var contexts contextsFlag
	var allNamespaces bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show what is in trouble, and what is in force",
		Long: templates.LongDesc(`
			Show on one screen why something is not deploying, and what is about to happen: the guard's health and modes, the managers that it has stalled, banned images that still run, freezes and exemptions, Flux objects that someone has suspended, data that is left behind, locks and protections.

			It needs no webhook, and says what your rights did not let it see.

			The exit code is 0 if it has looked everywhere and nothing is wrong. It is 2 if there is something that it could not look at, and otherwise 1: the guard is down, a manager is stalled, failing or waiting, a rollback is unfinished, a lock is not enforced, a hold is stale, a banned image runs, or a Freeze is in force.`),
		Example: templates.Examples(`
			# This namespace, and the managers that deploy to it
			kubectl fluxguard status

			# All of two clusters
			kubectl fluxguard status -A --contexts prod-eu,prod-us`),
		Annotations: exitsLikeDiff(),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			answers, err := askEach(cmd.Context(), s, contexts, func(c *cluster) (*status.Report, error) {
				return status.Take(cmd.Context(), c.Cluster, c.scope(allNamespaces))
			})
			if err != nil {
				return err
			}
			if format.structured() {
				err = format.encode(s.Out, report[answer[status.Report]]{Items: answers})
			} else {
				err = printStatuses(s, answers, allNamespaces, format.wide())
			}
			switch {
			case err != nil:
				return err
			case anyUnanswered(answers) || slices.ContainsFunc(answers, func(a answer[status.Report]) bool { return a.Report.IsPartial() }):
				return exitTrouble
			case slices.ContainsFunc(answers, func(a answer[status.Report]) bool { return a.Report.HasFindings() }):
				return exitFindings
			}
			return nil
		},
	}
	format.addFlag(cmd)
	contexts.addFlag(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Report on every namespace")
	return cmd
}
