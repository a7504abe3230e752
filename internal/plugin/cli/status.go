package cli

import (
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
		Short: "Show why something is not deploying, and what is locked, frozen or banned",
		Long: templates.LongDesc(`
			Show why something is not deploying, and what is about to happen. The report covers the health and modes of the webhook, stalled managers, banned images that still run, freezes and exemptions, Flux objects that someone has suspended, data that is left behind, locks and protections.

			The command needs no webhook. If your rights hide something, the report says so.

			The exit code is 0 if status has looked everywhere and nothing is wrong. The exit code is 2 if status could not look at something. Otherwise the exit code is 1: the webhook is down, a manager is stalled, failing or waiting, a rollback is unfinished, a lock is not enforced, a hold is stale, a banned image runs, or a Freeze is in force.`),
		Example: templates.Examples(`
			# This namespace, and the managers that deploy to it
			kubectl fluxguard status

			# Every namespace of two clusters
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
			return exitFor(err, anyUnanswered(answers) || anyReport(answers, (*status.Report).IsPartial), anyReport(answers, (*status.Report).HasFindings))
		},
	}
	format.addFlag(cmd)
	contexts.addFlag(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Report on every namespace")
	return cmd
}
