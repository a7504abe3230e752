package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/conflicts"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

type conflictsFlags struct {
	format                 reportFormat
	triggers               triggerFlags
	allNamespaces, orphans bool
}

func newConflictsCommand(s *session) *cobra.Command {
	f := &conflictsFlags{}
	cmd := &cobra.Command{
		Use:   "conflicts",
		Short: "List every object that two managers claim",
		Long: templates.LongDesc(`
			Find the objects of any kind that two managers claim, worst first, with the command that resolves each conflict. The command needs no webhook, so run it before you install fluxguard.

			The exit code is 0 for nothing found, 1 for findings, and 2 if something could not be judged.`),
		Example: templates.Examples(`
			# Check the whole cluster
			kubectl fluxguard conflicts -A

			# Also list the objects that no manager declares any more
			kubectl fluxguard conflicts -n shop --orphans`),
		Annotations: exitsLikeDiff(),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			run, err := f.triggers.connect(s, cmd, &f.format)
			if err != nil {
				return err
			}
			options := conflicts.Options{Namespace: run.cluster.scope(f.allNamespaces), Orphans: f.orphans}
			if !run.plan.Continuous() {
				return f.report(cmd.Context(), run.cluster, options)
			}
			watcher := &conflicts.Watcher{Cluster: run.cluster.Cluster, Options: options, Warn: func(message string) { s.warn("%s", message) }}
			if run.plan.Watches() {
				watcher.Watch = run.resource.Watch
			}
			return runLong(cmd.Context(), run, watcher.Alerts)
		},
	}
	f.format.addFlag(cmd)
	f.triggers.addFlags(cmd)
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Check every namespace, and cluster-scoped objects")
	cmd.Flags().BoolVar(&f.orphans, "orphans", false, "Also list the objects whose owner is gone or has dropped them")
	return cmd
}

func (f *conflictsFlags) report(ctx context.Context, c *cluster, options conflicts.Options) error {
	found, err := conflicts.Find(ctx, c.Cluster, options)
	if err != nil {
		return err
	}
	if f.format.structured() {
		err = f.format.encode(c.Out, found)
	} else {
		err = printConflicts(c.session, found, f.format.wide())
	}
	return exitFor(err, len(found.Gaps) > 0, len(found.Items) > 0)
}

func printConflicts(s *session, found *conflicts.Report, wide bool) error {
	rows := [][]string{{"HARM", "OBJECT", "CLAIMED BY", "TO FIX IT"}}
	for _, finding := range found.Items {
		claimants := make([]string, len(finding.Claimants))
		for i, c := range finding.Claimants {
			claimants[i] = survey.NameOf(c)
			if evidence := evidenceOf(c, wide); len(evidence) > 0 {
				claimants[i] += " (" + strings.Join(evidence, ", ") + ")"
			}
		}
		rows = append(rows, []string{string(finding.Harm), finding.Object.String(), strings.Join(claimants, ", "), finding.Remedy})
	}

	var err error
	switch {
	case len(found.Items) > 0:
		err = printTable(s.Out, rows)
	case len(found.Gaps) > 0:
		s.tell("The check is incomplete, and found nothing in what it could judge.")
	default:
		s.tell("No conflicts found.")
	}
	s.warnAll(found.Gaps)
	return err
}

func evidenceOf(c owners.Claimant, wide bool) []string {
	var evidence []string
	isWorthSaying := wide || c.Standing != owners.Unverified
	if c.Standing != owners.Active && isWorthSaying {
		evidence = append(evidence, string(c.Standing))
	}
	if wide && len(c.Marks) > 0 {
		evidence = append(evidence, "marks")
	}
	if wide && c.Listed {
		evidence = append(evidence, "inventory")
	}
	return evidence
}
