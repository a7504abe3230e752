package cli

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

type ownersFlags struct {
	targets
	format           reportFormat
	fields, children bool
}

func newOwnersCommand(s *session) *cobra.Command {
	f := &ownersFlags{}
	cmd := &cobra.Command{
		Use:   "owners TARGET...",
		Short: "Show who manages an object, and on what evidence",
		Long: templates.LongDesc(`
			Show each manager that claims an object, the evidence for that claim, and the managers and the source above that manager.

			The verdict is owned, unowned, shared, orphaned or contested. With limited rights the answer is partial, and says what could not be read.`),
		Example: templates.Examples(`
			# Who manages this Namespace?
			kubectl fluxguard owners ns/shop

			# Which field manager owns which fields?
			kubectl fluxguard owners deploy/web --fields

			# What does this Kustomization own?
			kubectl fluxguard owners ks/apps -n flux-system --children`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, s, args) },
	}
	f.addFlags(cmd)
	f.format.addFlag(cmd)
	cmd.Flags().BoolVar(&f.fields, "fields", false, "Show the fields that each field manager owns")
	cmd.Flags().BoolVar(&f.children, "children", false, "Draw what a manager owns as a tree")
	return cmd
}

func (f *ownersFlags) run(cmd *cobra.Command, s *session, args []string) error {
	c, err := s.connect()
	if err != nil {
		return err
	}
	ctx := c.Client.Snapshot(cmd.Context())
	surveyIn := func(namespace string) (*survey.Survey, error) {
		return survey.Take(ctx, c.Client, c.Tools, survey.Options{Namespace: namespace})
	}
	listManagers := parallel.Start(func() (*survey.Survey, error) { return surveyIn(c.Namespace) })
	objects, errs := f.resolve(c, args)
	if len(objects) == 0 {
		return s.each(cmd.Context(), nil, errs, nil)
	}
	go c.Holds("").ReadManagersAbove(ctx, objects...)
	managers, err := listManagers()
	// Where the whole cluster may not be listed, the namespace to look in is that of the target.
	if home := objmeta.IDOf(objects[0]).Home(); err == nil && len(managers.Gaps()) > 0 && home != c.Namespace {
		managers, err = surveyIn(home)
	}
	if err != nil {
		return err
	}
	var found report[survey.Explanation]
	failed := s.each(cmd.Context(), objects, errs, func(obj *unstructured.Unstructured) error {
		e := managers.Explain(ctx, obj)
		if f.fields || f.format.wide() {
			e.Fields = survey.FieldsOf(obj)
		}
		if f.children {
			e.Children = managers.Children(obj)
		}
		found.Items = append(found.Items, e)
		return nil
	})
	found.Gaps = managers.Gaps()

	if f.format.structured() {
		return errors.Join(f.format.encode(s.Out, found), failed)
	}
	for i, e := range found.Items {
		if i > 0 {
			s.say("")
		}
		printExplanation(s, e, len(found.Gaps) > 0)
	}
	s.warnAll(found.Gaps)
	return failed
}

func printExplanation(s *session, e survey.Explanation, partial bool) {
	verdict := string(e.Ownership)
	if partial {
		verdict += ", as far as could be read"
	}
	s.say("%s: %s", e.Object, verdict)
	if e.Lock.Active(time.Now()) {
		s.say("  Lock: %s", e.Lock)
	} else if e.Lock != nil {
		s.say("  Lock: expired; it was %s", e.Lock)
	}
	if e.TransferredTo != (objmeta.Ref{}) {
		s.say("  Transferred to: %s", e.TransferredTo)
	}
	for _, c := range e.Claimants {
		s.say("  %s (%s)", survey.NameOf(c.Claimant), explainStanding(c.Standing))
		s.say("    Marks:         %s", cmp.Or(strings.Join(c.Marks, ", "), "none"))
		s.say("    Inventory:     %s", describeInventory(c.Claimant))
		s.say("    Field manager: %s", cmp.Or(strings.Join(c.FieldManagers, ", "), "none"))
		if len(c.Chain) > 1 {
			s.say("    Chain:         %s", text.Join(c.Chain, " <- "))
		}
	}
	for _, fields := range e.Fields {
		s.say("  Fields of %s (%s):", fields.Manager, strings.TrimSpace(fields.Operation+" "+fields.Subresource))
		for _, path := range fields.Paths {
			s.say("    %s", path)
		}
	}
	if len(e.Children) > 0 {
		s.say("  Children:")
		printChildren(s, e.Children, "  ")
	}
}

func explainStanding(standing owners.Standing) string {
	return string(standing) + map[owners.Standing]string{
		owners.Unverified: ": it could not be looked up",
		owners.Stalled:    ": its claim was refused",
		owners.Gone:       ", or in another cluster",
		owners.Dropped:    ": it is Ready without the object",
		owners.Passive:    ": it leaves the object alone",
		owners.Copied:     ": another tool wrote its marks",
	}[standing]
}

func describeInventory(c owners.Claimant) string {
	switch {
	case c.Listed:
		return "lists it"
	case c.Manager != nil && c.Manager.Inventory.Complete():
		return "does not list it"
	}
	return "none to go by"
}

func printChildren(s *session, children []survey.Child, indent string) {
	for i, child := range children {
		branch, below := "├── ", "│   "
		if i == len(children)-1 {
			branch, below = "└── ", "    "
		}
		line := child.Object.String()
		if len(child.AlsoListedBy) > 0 {
			line += " (also listed by " + text.Join(child.AlsoListedBy, ", ") + ")"
		}
		s.say("%s", indent+branch+line)
		printChildren(s, child.Children, indent+below)
	}
}
