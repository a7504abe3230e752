package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/transfer"
)

type transferFlags struct {
	targets
	write       writeFlags
	to          string
	undo, force bool
	wait        time.Duration
}

func newTransferCommand(s *session) *cobra.Command {
	f := &transferFlags{}
	cmd := &cobra.Command{
		Use:   "transfer TARGET... --to KIND/NAMESPACE/NAME",
		Short: "Transfer an object to another manager",
		Long: templates.LongDesc(`
			Name the one manager that may claim an object. The object is not recreated, and its old owner can neither take it back nor prune it.

			Run transfer before you commit a move. The old owner then leaves the object behind, so neither manager stalls. For a Namespace, the transfer covers everything that the old owner has in that Namespace. An object that the new owner does not take stays in the cluster, and is reported as an orphan.`),
		Example: templates.Examples(`
			# Move a Namespace to another Kustomization
			kubectl fluxguard transfer ns/shop --to ks/flux-system/tenants

			# Cancel the transfer
			kubectl fluxguard transfer ns/shop --undo`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), s, args) },
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	cmd.Flags().StringVar(&f.to, "to", "", "The new owner, such as ks/flux-system/apps, hr/shop/pay or helm/shop/pay")
	cmd.Flags().BoolVar(&f.undo, "undo", false, "Cancel a transfer")
	cmd.Flags().BoolVar(&f.force, "force", false, "Name an owner that does not exist yet, or of a kind that fluxguard does not know; with --undo, let a waiting prune go ahead")
	cmd.Flags().DurationVar(&f.wait, "wait", 0, "How long to wait for the move to finish, so that the command can report orphans, and lift the holds that the webhook cannot lift")
	cmd.MarkFlagsOneRequired("to", "undo")
	cmd.MarkFlagsMutuallyExclusive("to", "undo")
	return cmd
}

func (f *transferFlags) run(ctx context.Context, s *session, args []string) error {
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	if f.undo {
		return f.each(ctx, c, args, func(obj *unstructured.Unstructured) error {
			return out.print(transfer.Undo(ctx, c.Cluster, obj, f.force))
		})
	}
	go func() { _, _ = c.Managers(ctx) }() // Each transfer needs them, and reports a failure.
	to, err := transfer.NewOwner(ctx, c.Cluster, f.to, f.force)
	if err != nil {
		return err
	}
	return f.each(ctx, c, args, func(obj *unstructured.Unstructured) error {
		return out.print(transfer.To(ctx, c.Cluster, obj, to, f.wait))
	})
}
