package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/protect"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

type protectFlags struct {
	targets
	write  writeFlags
	reason string
	undo   bool
}

func newProtectCommand(s *session) *cobra.Command {
	f := &protectFlags{}
	cmd := &cobra.Command{
		Use:   "protect TARGET...",
		Short: "Protect an object from deletion",
		Long: templates.LongDesc(`
			Protect objects of any kind from deletion. Nobody can delete a protected object, or its Namespace, its CRD or its HelmRelease. Other changes still deploy.

			If Git drops the object, Flux and Helm upgrades leave the object behind, so nothing stalls.`),
		Example: templates.Examples(`
			# Protect a volume claim
			kubectl fluxguard protect pvc/orders -m "the only copy"

			# End that protection
			kubectl fluxguard protect pvc/orders --undo`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), s, args) },
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	cmd.Flags().StringVarP(&f.reason, "message", "m", "", fmt.Sprintf("The reason, in up to %d characters; every denial quotes it", guard.MaxReasonLength))
	cmd.Flags().BoolVar(&f.undo, "undo", false, "End the protection. On data that is not protected, set the label that lets Flux delete the data")
	cmd.MarkFlagsMutuallyExclusive("message", "undo")
	return cmd
}

func (f *protectFlags) run(ctx context.Context, s *session, args []string) error {
	if err := checkLength("--message", f.reason); err != nil {
		return err
	}
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	return f.each(ctx, c, args, func(obj *unstructured.Unstructured) error {
		if f.undo {
			return out.print(protect.Undo(ctx, c.Cluster, obj))
		}
		return out.print(protect.Protect(ctx, c.Cluster, obj, f.reason))
	})
}
