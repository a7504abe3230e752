package cli

import (
	"strconv"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/gate"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

func newGateCommand(s *session) *cobra.Command {
	return newParentCommand("gate", "Have the revisions of a source wait for approval", newGateAddCommand(s), newGateListCommand(s), newGateRemoveCommand(s))
}

func newGateAddCommand(s *session) *cobra.Command {
	var write writeFlags
	var source string
	cmd := &cobra.Command{
		Use:   "add NAME --source KIND/NAME",
		Short: "Make a copy of a source that moves only by approval",
		Long: templates.LongDesc(`
			Copy a GitRepository or an OCIRepository as a gate. A Kustomization or a HelmRelease goes behind the gate by naming the gate as its source.

			A new gate deploys nothing until someone approves a revision.`),
		Example: templates.Examples(`
			# Make the gate in the cluster
			kubectl fluxguard gate add prod --source gitrepository/flux-system -n flux-system

			# Print the gate, to commit it
			kubectl fluxguard gate add prod --source gitrepository/flux-system -n flux-system --dry-run=client -o yaml`),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, out, err := write.connect(s)
			if err != nil {
				return err
			}
			return (&targets{}).each(cmd.Context(), c, []string{source}, func(obj *unstructured.Unstructured) error {
				return out.print(gate.Add(cmd.Context(), c.Cluster, args[0], obj))
			})
		},
	}
	write.addFlags(cmd)
	cmd.Flags().StringVar(&source, "source", "", "The source to follow, as `KIND/NAME`")
	_ = cmd.MarkFlagRequired("source") // The flag exists.
	return cmd
}

func newGateRemoveCommand(s *session) *cobra.Command {
	var write writeFlags
	var force bool
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Delete a gate",
		Example: templates.Examples(`
			kubectl fluxguard gate remove prod -n flux-system`),
		Args: cobra.ExactArgs(1),
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if c := s.connectBriefly(); c != nil {
				rows, _, _ := gate.List(cmd.Context(), c.Cluster, c.Namespace)
				for _, row := range rows {
					names = append(names, row.Object.Name)
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			c, out, err := write.connect(s)
			if err != nil {
				return err
			}
			return out.print(gate.Remove(cmd.Context(), c.Cluster, args[0], force))
		},
	}
	write.addFlags(cmd)
	cmd.Flags().BoolVar(&force, "force", false, "Delete the gate although managers are behind it, which then stop deploying")
	return cmd
}

func newGateListCommand(s *session) *cobra.Command {
	var format reportFormat
	var allNamespaces bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the gates, what waits at each, and what gets past it",
		Example: templates.Examples(`
			# With whole revisions, and the managers behind each gate
			kubectl fluxguard gate list -A -o wide`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := s.connect()
			if err != nil {
				return err
			}
			rows, gaps, err := gate.List(cmd.Context(), c.Cluster, c.scope(allNamespaces))
			switch {
			case err != nil:
				return err
			case format.structured():
				return format.encode(s.Out, report[gate.Row]{Items: rows, Gaps: gaps})
			}
			if s.warnAll(gaps); len(rows) == 0 {
				s.tell("No gates found.")
				return nil
			}
			err = printTable(s.Out, gateRows(rows, format.wide()))
			for _, row := range rows {
				for _, bypass := range row.Bypasses {
					s.say("Gets past %s: %s.", row.Object, bypass)
				}
			}
			return err
		},
	}
	format.addFlag(cmd)
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "List the gates in all namespaces")
	return cmd
}

func gateRows(gates []gate.Row, wide bool) table {
	revision := func(whole string) string {
		if hash := flux.HashOf(whole); !wide {
			return hash[:min(len(hash), 12)]
		}
		return whole
	}
	rows := table{{"NAMESPACE", "GATE", "APPROVED", "BY", "WAITING", "SINCE", "BEHIND"}}
	for _, g := range gates {
		behind := strconv.Itoa(len(g.Behind))
		if wide {
			behind = text.Join(g.Behind, ",")
		}
		rows = append(rows, []string{g.Object.Namespace, shortName(g.Object), revision(g.Approved), g.By, revision(g.Waiting), age(g.Since), behind})
	}
	return rows
}
