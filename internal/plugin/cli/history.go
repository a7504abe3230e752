package cli

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func newHistoryCommand(s *session) *cobra.Command {
	var format reportFormat
	var allNamespaces bool
	var since string
	cmd := &cobra.Command{
		Use:   "history [TARGET]",
		Short: "Show who changed locks, bans, freezes, protections and transfers",
		Long: templates.LongDesc(`
			Show what happened to each lock, ban, Freeze, exemption, gate, protection and transfer: who did it, when, and why. The oldest entry comes first, and times are in UTC.

			The object does not have to exist any more. Bans and Freezes show in every namespace. A warning says if entries were dropped. An author is marked as unverified if two callers have claimed the change.`),
		Example: templates.Examples(`
			# All of last night's incident
			kubectl fluxguard history -A --since 24h

			# One Deployment
			kubectl fluxguard history deploy/web -n shop`),
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := s.connect()
			if err != nil {
				return err
			}
			filter := history.Filter{Namespace: c.scope(allNamespaces)}
			if since != "" {
				period, err := parsePeriod(since)
				if err != nil || period <= 0 {
					return fmt.Errorf("--since %q is not a positive duration, such as 30m, 24h or 7d", since)
				}
				filter.Since = time.Now().Add(-period)
			}
			if len(args) > 0 {
				if filter.Object, err = c.identify(strings.Join(args, "/")); err != nil {
					return err
				}
			}
			facts, err := history.Store{Client: c.Client}.Read(cmd.Context(), filter)
			if err != nil {
				return err
			}
			found := historyReport(facts)
			switch {
			case format.structured():
				return format.encode(s.Out, found)
			case len(found.Items) == 0:
				s.tell("No history found.")
			default:
				err = printTable(s.Out, historyRows(found.Items, allNamespaces, format.wide()))
			}
			s.warnAll(found.Gaps)
			return err
		},
	}
	format.addFlag(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Show the history of every namespace")
	cmd.Flags().StringVar(&since, "since", "", "Show only the last `DURATION`, such as 24h or 7d")
	return cmd
}

// historyReport has the notices of dropped entries as its gaps.
func historyReport(facts []v1alpha1.Fact) report[v1alpha1.Fact] {
	found := report[v1alpha1.Fact]{Items: []v1alpha1.Fact{}}
	for _, fact := range facts {
		if fact.Action == v1alpha1.Dropped {
			found.Gaps = append(found.Gaps, fact.Detail)
		} else {
			found.Items = append(found.Items, fact)
		}
	}
	return found
}

// identify reads a target without reading the object, which may be gone.
func (c *cluster) identify(target string) (objmeta.ID, error) {
	namespace, rest, _ := splitV1(target)
	resource, name, _ := strings.Cut(rest, "/")
	if name == "" || strings.Contains(name, "/") {
		return objmeta.ID{}, fmt.Errorf("%q names no object: write KIND/NAME", target)
	}
	kind, err := c.Mapper.KindFor(schema.ParseGroupResource(strings.ToLower(resource)).WithVersion(""))
	if err != nil {
		return objmeta.ID{}, fmt.Errorf("the cluster has no kind %q: %w", resource, err)
	}
	id := objmeta.ID{Group: kind.Group, Kind: kind.Kind, Name: name}
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind())
	if err == nil && mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		id.Namespace = cmp.Or(namespace, c.Namespace)
	}
	return id, err
}

func historyRows(facts []v1alpha1.Fact, allNamespaces, wide bool) table {
	rows := table{{"TIME", "NAMESPACE", "OBJECT", "ACTION", "BY", "USER", "DETAIL", "REASON"}}
	for _, fact := range facts {
		rows = append(rows, []string{
			fact.Time.UTC().Format(time.RFC3339), fact.Object.Namespace, shortName(history.ObjectOf(fact)),
			string(fact.Action), history.Author(fact), fact.User, fact.Detail, fact.Reason,
		})
	}
	return rows.showIf(wide, "USER").showIf(allNamespaces, "NAMESPACE")
}
