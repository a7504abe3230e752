package cli

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/lock"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

func newLocksCommand(s *session) *cobra.Command {
	var format reportFormat
	var allNamespaces bool
	cmd := &cobra.Command{
		Use:   "locks",
		Short: "List locks, what they pause, and protected objects",
		Example: templates.Examples(`
			# The locks of this namespace
			kubectl fluxguard locks

			# Every lock, with who may still work on it
			kubectl fluxguard locks -A -o wide`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := s.connect()
			if err != nil {
				return err
			}
			found, err := lock.List(cmd.Context(), c.Cluster, c.scope(allNamespaces))
			if err != nil {
				return err
			}
			if format.structured() {
				return format.encode(s.Out, found)
			}
			return printLocks(s, found, allNamespaces, format.wide())
		},
	}
	format.addFlag(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "List the locks of every namespace")
	return cmd
}

func lockRows(locks []lock.Row, allNamespaces, wide bool) table {
	rows := table{{"NAMESPACE", "OBJECT", "SCOPE", "BY", "AGE", "EXPIRES", "HOLDS", "ALLOW", "REASON"}}
	for _, row := range locks {
		holds := text.Join(row.Paused, ", ")
		if n := len(row.Skipped); n > 0 {
			holds = strings.TrimPrefix(holds+", "+strconv.Itoa(n)+" skipped", ", ")
		}
		by, expires := row.By, expiry(row.Expires)
		if row.Declared() {
			by = cmp.Or(by, row.DeclaredBy.String())
		}
		rows = append(rows, []string{
			row.Object.Namespace, shortName(row.Object), string(row.Scope),
			by, age(row.At), expires, holds, strings.Join(row.Allow, ","), row.Reason,
		})
	}
	return rows.showIf(wide, "ALLOW").showIf(allNamespaces, "NAMESPACE")
}

func printLocks(s *session, found *lock.Listing, allNamespaces, wide bool) error {
	for _, row := range found.Items {
		if row.Problem != "" {
			s.warn("%s is %s", row.Object, row.Lock)
		}
	}
	var err error
	switch {
	case len(found.Items) > 0:
		err = printTable(s.Out, lockRows(found.Items, allNamespaces, wide))
	case len(found.Gaps) > 0:
		s.tell("No locks found in what could be read.")
	default:
		s.tell("No locks found.")
	}
	if len(found.Protections) > 0 {
		if len(found.Items) > 0 {
			s.say("")
		}
		err = errors.Join(err, printProtections(s, found.Protections, allNamespaces))
	}
	for _, id := range found.Resuming {
		s.warn("%s is unlocked, and stays paused until its parent has applied it. To see why: kubectl describe %s", id, id.Target())
	}
	for _, old := range found.FluxV1 {
		s.warn("%s has Flux v1's fluxcd.io/locked, which nothing enforces. To lock it: %s", old.Object, old.Command)
	}
	s.warnAll(found.Gaps)
	return err
}

func printProtections(s *session, protections []*guard.Protection, allNamespaces bool) error {
	rows := table{{"NAMESPACE", "PROTECTED", "DECLARED BY", "REASON"}}
	for _, row := range protections {
		rows = append(rows, []string{row.Object.Namespace, shortName(row.Object), row.DeclaredBy.String(), row.Reason})
	}
	return printTable(s.Out, rows.showIf(allNamespaces, "NAMESPACE"))
}
