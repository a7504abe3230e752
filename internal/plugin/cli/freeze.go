package cli

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/freeze"
	"github.com/fluxguard/fluxguard/pkg/schedule"
)

func newFreezeCommand(s *session) *cobra.Command {
	return newParentCommand("freeze", "Freeze Namespaces on a schedule", newFreezeAddCommand(s), newFreezeRemoveCommand(s), newFreezeListCommand(s), newFreezeCheckCommand(s))
}

func newFreezeRemoveCommand(s *session) *cobra.Command {
	var write writeFlags
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete a Freeze, and end its window",
		Example: templates.Examples(`
			kubectl fluxguard freeze remove off-hours`),
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: s.completeNames("freezes." + v1alpha1.Group),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, out, err := write.connect(s)
			if err != nil {
				return err
			}
			return out.print(freeze.Remove(cmd.Context(), c.Cluster, args[0]))
		},
	}
	write.addFlags(cmd)
	return cmd
}

func newFreezeListCommand(s *session) *cobra.Command {
	var format reportFormat
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the next windows of each Freeze, in its zone and in yours",
		Example: templates.Examples(`
			# With the names of the Namespaces
			kubectl fluxguard freeze list -o wide`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := s.connect()
			if err != nil {
				return err
			}
			rows, gaps, err := freeze.List(cmd.Context(), c.Cluster)
			switch {
			case err != nil:
				return err
			case format.structured():
				return format.encode(s.Out, report[freeze.Row]{Items: rows, Gaps: gaps})
			}
			s.warnAll(gaps)
			if len(rows) == 0 {
				s.tell("No freezes are scheduled.")
				return nil
			}
			err = printTable(s.Out, freezeRows(rows, format.wide()))
			for _, row := range rows {
				for _, note := range row.Notes() {
					s.tell("%s.", note)
				}
			}
			return err
		},
	}
	format.addFlag(cmd)
	return cmd
}

func freezeRows(freezes []freeze.Row, wide bool) [][]string {
	rows := [][]string{{"NAME", "STATE", "NAMESPACES", "ZONE", "WINDOW", "IN YOUR ZONE", "REASON"}}
	for _, f := range freezes {
		row := []string{f.Name, f.State(), strconv.Itoa(len(f.Namespaces)), f.TimeZone, "", "", f.Reason}
		if wide {
			row[2] = strings.Join(f.Namespaces, ",")
		}
		if len(f.Windows) == 0 {
			rows = append(rows, row)
		}
		for _, window := range f.Windows {
			row[4], row[5] = window.Format(f.Zone), window.Format(time.Local)
			rows, row = append(rows, row), []string{" ", " ", " ", " ", "", "", " "}
		}
	}
	return rows
}

func newFreezeCheckCommand(s *session) *cobra.Command {
	var format reportFormat
	var when string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Tell a pipeline whether a Namespace is frozen",
		Long: templates.LongDesc(`
			Say whether a Namespace is frozen, by a Freeze or by a person's lock. The two minutes before a window count as frozen, because Flux is paused by then. A freeze that has ended also counts until the webhook has lifted it.

			The exit code is 0 if the Namespace is open, 1 if the Namespace is frozen, and 2 if the command cannot tell.`),
		Example: templates.Examples(`
			# In a pipeline, stop if the Namespace is frozen
			kubectl fluxguard freeze check -n prod

			# Will the Namespace be open at that time?
			kubectl fluxguard freeze check -n prod --at 2030-12-23T09:00+01:00`),
		Annotations: exitsLikeDiff(),
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var at time.Time
			if cmd.Flags().Changed("at") {
				if at, err = schedule.ParseTime(when, time.Local); err != nil {
					return fmt.Errorf("--at %w", err)
				}
			}
			c, err := s.connect()
			if err != nil {
				return err
			}
			answer, err := freeze.Check(cmd.Context(), c.Cluster, c.Namespace, at)
			if err != nil {
				return err
			}
			if format.structured() {
				err = format.encode(s.Out, answer)
			} else {
				s.warnAll(answer.Gaps)
				for _, line := range answer.Lines() {
					s.say("%s", line)
				}
			}
			return exitFor(err, len(answer.Gaps) > 0 && !answer.Frozen, answer.Frozen)
		},
	}
	format.addFlag(cmd)
	cmd.Flags().StringVar(&when, "at", "", "Ask about this `TIME`, and not now; without an offset it is local time")
	return cmd
}
