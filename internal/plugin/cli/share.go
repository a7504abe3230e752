package cli

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/transfer"
)

func newShareCommand(s *session) *cobra.Command {
	var objects targets
	var write writeFlags
	var undo bool
	cmd := &cobra.Command{
		Use:   "share TARGET...",
		Short: "Let several managers write an object",
		Long:  templates.LongDesc(`Let every manager write an object. Deleting the object is still refused while another manager lists it.`),
		Example: templates.Examples(`
			# Two teams both declare this Namespace
			kubectl fluxguard share ns/monitoring

			# Back to one owner
			kubectl fluxguard share ns/monitoring --undo`),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, out, err := write.connect(s)
			if err != nil {
				return err
			}
			return objects.each(cmd.Context(), c, args, func(obj *unstructured.Unstructured) error {
				if undo {
					return out.print(transfer.Unshare(cmd.Context(), c.Cluster, obj))
				}
				return out.print(transfer.Share(cmd.Context(), c.Cluster, obj))
			})
		},
	}
	objects.addFlags(cmd)
	write.addFlags(cmd)
	cmd.Flags().BoolVar(&undo, "undo", false, "Stop sharing")
	return cmd
}
