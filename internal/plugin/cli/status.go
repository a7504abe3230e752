package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/status"
	"github.com/fluxguard/fluxguard/internal/text"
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

			The exit code is 1 if a manager is stalled, a banned image runs or a Freeze is in force, 2 if a cluster could not be asked, and otherwise 0.`),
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
			case anyUnanswered(answers):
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

func printStatuses(s *session, answers []answer[status.Report], allNamespaces, wide bool) error {
	for i, a := range answers {
		if i > 0 {
			s.say("")
		}
		if a.Context != "" {
			s.say("# %s", a.Context)
		}
		if a.Report == nil {
			s.say("Not reached: %s", a.Error)
			continue
		}
		printTrouble(s, a.Report)
		if len(a.Report.Locks) > 0 {
			s.say("")
			if err := printTable(s.Out, lockRows(a.Report.Locks, allNamespaces, wide)); err != nil {
				return err
			}
		}
	}
	return nil
}

func printTrouble(s *session, r *status.Report) {
	var healthy, unknown []string
	for _, result := range r.Guard {
		switch result.Status {
		case install.OK:
			if result.Check == "answer" || result.Check == "modes" {
				healthy = append(healthy, result.Detail)
			}
		case install.Unknown:
			unknown = append(unknown, result.Check)
		case install.Failed, install.Warning:
			s.say("Guard:      %s: %s", result.Check, strings.TrimSuffix(result.Detail+" -> "+result.Remedy, " -> "))
		}
	}
	for _, stall := range r.Stalled {
		s.say("Stalled:    %s: %s", stall.Manager, stall.Message)
	}
	for _, running := range r.Banned {
		s.say("Banned:     %s runs %s (%s), against PoisonImage/%s", running.Workload, running.Image, text.Count(running.Pods, "Pod"), running.Entry)
	}
	if len(r.Frozen) > 0 {
		s.say("Frozen:     %s", strings.Join(r.Frozen, ", "))
	}
	for _, row := range r.Freezes {
		s.say("Freeze:     %s", row)
	}
	for _, exemption := range r.Exemptions {
		s.say("Exempt:     %s is %s", exemption.Object, &exemption)
	}
	for _, id := range r.Suspended {
		s.say("Suspended:  %s, by hand", id)
	}
	for _, pause := range r.Paused {
		s.say("Paused:     %s, for %s", pause.Object, pause.For)
	}
	for _, id := range r.Resuming {
		s.say("Resuming:   %s, once its parent has applied it", id)
	}
	printData(s, r)
	if len(unknown) > 0 {
		s.say("Not seen:   the guard's %s", strings.Join(unknown, ", "))
	}
	for _, gap := range r.Gaps {
		s.say("Not seen:   %s", gap)
	}
	if len(healthy) > 0 {
		s.say("Guard:      %s", strings.Join(healthy, ", and "))
	}
	s.say("In force:   %s, %s", text.Count(len(r.Locks), "lock"), text.Count(r.Protected, "protected object"))
}

func printData(s *session, r *status.Report) {
	for _, left := range r.LeftBehind {
		what := left.Object.String()
		if left.Dropped() != left.Object {
			what = fmt.Sprintf("%s, with its owner %s", what, left.Dropped())
		}
		var running string
		if left.Pods > 0 {
			running = ", and still runs " + text.Count(left.Pods, "Pod")
		}
		s.say("Left behind: %s was dropped by %s at %s%s. To delete it: %s", what, left.By, left.At.UTC().Format(time.RFC3339), running, left.Delete)
	}
	const shown = 5
	if n := len(r.Unprotected); n > 0 {
		names := make([]string, min(n, shown))
		for i := range names {
			names[i] = r.Unprotected[i].String()
		}
		if n > shown {
			names = append(names, fmt.Sprintf("and %d more", n-shown))
		}
		s.say("Opted out:  Flux may delete the data of %s", strings.Join(names, ", "))
	}
}
