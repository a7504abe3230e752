package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

type transferFlags struct {
	targets
	write       writeFlags
	to          string
	undo, force bool
}

func newTransferCommand(s *session) *cobra.Command {
	f := &transferFlags{}
	cmd := &cobra.Command{
		Use:   "transfer TARGET... --to KIND/NAMESPACE/NAME",
		Short: "Hand an object to another manager",
		Long: templates.LongDesc(`
			Name the one manager that may claim an object. The object is not recreated, and its old owner can neither take it back nor prune it.

			Run it before you commit a move: until the new owner has taken a Namespace, nothing in it is pruned either.`),
		Example: templates.Examples(`
			# Move a Namespace to another Kustomization
			kubectl fluxguard transfer ns/shop --to ks/flux-system/tenants

			# Call that off
			kubectl fluxguard transfer ns/shop --undo`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), s, args) },
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	cmd.Flags().StringVar(&f.to, "to", "", "The new owner, such as ks/flux-system/apps, hr/shop/pay or helm/shop/pay")
	cmd.Flags().BoolVar(&f.undo, "undo", false, "Remove the record of a transfer")
	cmd.Flags().BoolVar(&f.force, "force", false, "Name an owner that does not exist yet, or of a kind that fluxguard does not know")
	cmd.MarkFlagsOneRequired("to", "undo")
	cmd.MarkFlagsMutuallyExclusive("to", "undo")
	return cmd
}

func (f *transferFlags) run(ctx context.Context, s *session, args []string) error {
	out, err := f.write.printer(s)
	if err != nil {
		return err
	}
	c, err := s.connect()
	if err != nil {
		return err
	}
	var to owners.Ref
	if !f.undo {
		if to, err = f.newOwner(ctx, c); err != nil {
			return err
		}
	}
	managers, err := survey.Take(ctx, c.client, c.Tools, survey.Options{Namespace: c.namespace})
	if err != nil {
		return err
	}

	// The new owner goes first, so that the old one finds the object taken.
	sides := []owners.Ref{to}
	failed := f.each(c, args, func(obj *unstructured.Unstructured) error {
		var previous []owners.Ref
		for _, claimant := range c.Tools.Assess(obj, managers).Claimants {
			if claimant.Standing.Counts() && !claimant.Owner.Names(to) {
				previous = append(previous, claimant.Owner)
			}
		}
		moved, err := f.write.write(ctx, c.client, obj, transfer.Edit(to, previous))
		if err != nil {
			return err
		}
		sides = append(sides, previous...)
		if f.undo {
			return out.done(moved, "is no longer transferred")
		}
		if err = out.done(moved, "transferred to "+to.String()); len(previous) > 0 {
			out.detail("remove it from the manifests of %s, if you have not", joined(previous, ", "))
		}
		return err
	})
	for i, side := range sides {
		if f.write.real() && (failed == nil || len(sides) > 1) && slices.Index(sides, side) == i {
			if err := c.client.RequestReconcile(ctx, side); err != nil {
				s.warn("could not ask %s to reconcile: %s", side, describe(err))
			}
		}
	}
	return failed
}

// newOwner checks --to: a misspelt owner would keep every real one out.
func (f *transferFlags) newOwner(ctx context.Context, c *cluster) (owners.Ref, error) {
	to, err := transfer.ParseOwner(f.to, c.Tools)
	if err != nil || f.force {
		return to, err
	}
	if _, known := c.Tools.Find(to.Kind); !known {
		return to, fmt.Errorf("%q is no kind of manager that fluxguard knows: check the spelling, or pass --force", to.Kind)
	}
	if !(owners.Claim{Owner: to}).Verifiable() {
		return to, nil
	}
	kind, _ := owners.FindManagerKind(to.Kind)
	switch manager, err := c.client.Get(ctx, kind.ID(to)); {
	case apierrors.IsForbidden(err):
		return to, fmt.Errorf("you may not read %s to check that it exists: pass --force", to)
	case err == nil && manager == nil:
		return to, errors.New(to.String() + " does not exist: if it is about to, pass --force")
	default:
		return to, err
	}
}
