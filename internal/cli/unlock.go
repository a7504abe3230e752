package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

type unlockFlags struct {
	targets
	write      writeFlags
	force, yes bool
}

func newUnlockCommand(s *session) *cobra.Command {
	f := &unlockFlags{}
	cmd := &cobra.Command{
		Use:   "unlock TARGET...",
		Short: "Lift a lock and its holds",
		Long: templates.LongDesc(`
			Lift locks, restore what they paused, and ask Flux to reconcile. It first shows what Flux will then apply and, on a terminal, asks.

			What another lock still holds, or a person had suspended, stays paused. Running it again finishes an unlock that was interrupted.`),
		Example: templates.Examples(`
			# Lift your own lock
			kubectl fluxguard unlock deploy/web

			# Lift someone else's
			kubectl fluxguard unlock ns/prod --force`),
		RunE: func(cmd *cobra.Command, args []string) error {
			out, err := f.write.printer(s)
			if err != nil {
				return err
			}
			c, err := s.connect()
			if err != nil {
				return err
			}
			user, err := c.user(cmd.Context())
			if err != nil {
				return err
			}
			return f.each(c, args, func(obj *unstructured.Unstructured) error { return f.unlock(cmd.Context(), c, out, user, obj) })
		},
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	cmd.Flags().BoolVar(&f.force, "force", false, "Lift another user's lock; needs the RBAC verb override on locks.fluxguard.io")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "Do not ask")
	return cmd
}

func (f *unlockFlags) unlock(ctx context.Context, c *cluster, out *outcomePrinter, user string, obj *unstructured.Unstructured) error {
	keeper, verb := c.keeper("lifting holds"), "unlocked"
	if guard.ReadLock(obj, c.Tools) == nil {
		verb = "was not locked"
	} else if err := keeper.UnlockEdit(user, f.force)(obj.DeepCopy()); err != nil {
		return err // before a preview that would only delay it
	} else if err := confirmUnlock(ctx, c, obj, f.write.real() && !f.yes); err != nil {
		return err
	}
	unlocked, err := f.write.write(ctx, c.client, obj, keeper.UnlockEdit(user, f.force))
	if err != nil {
		return err
	}
	if !f.write.real() {
		return out.done(unlocked, verb)
	}

	outcome, err := keeper.Sync(ctx, owners.IDOf(obj))
	if apierrors.IsForbidden(err) {
		c.warn("a hold is left for the webhook to lift: %s", describe(err))
		err = nil
	}
	if outcome.Object != nil {
		unlocked = outcome.Object
	}
	err = errors.Join(err, out.done(unlocked, verb))
	record, _ := v1alpha1.HoldOf(unlocked)
	for _, encoded := range slices.Compact(slices.Sorted(slices.Values(record.Locks()))) {
		if other, err := owners.ParseInventoryID(encoded); err == nil && other != owners.IDOf(obj) {
			out.detail("it stays held for the lock on %s", other)
		}
	}
	for _, resumed := range outcome.Resumed {
		out.detail("%s carries on", resumed)
	}
	for _, orphan := range outcome.Orphans {
		c.warn("%s", orphan)
	}
	return err
}
