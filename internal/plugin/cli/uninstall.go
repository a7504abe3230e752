package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/install"
)

type uninstallFlags struct {
	dryRun     choice
	purge, yes bool
}

func newUninstallCommand(s *session) *cobra.Command {
	f := &uninstallFlags{}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the webhook and lift every hold",
		Long: templates.LongDesc(`
			Remove the webhook configuration, lift every hold, and then remove the rest. Flux then applies Git to what was locked, and may prune what was protected. Without --purge, the labels of locks and protections stay, and count again when fluxguard is installed again.

			The command works while the webhook is down, and after Helm or Flux has removed the webhook. If uninstall is interrupted, run it again.`),
		Example: templates.Examples(`
			# See what would be deleted, and where Flux would resume
			kubectl fluxguard uninstall --dry-run

			# Remove everything, including bans, Freezes, locks and protections
			kubectl fluxguard uninstall --purge`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), s) },
	}
	addDryRunFlag(cmd, &f.dryRun)
	cmd.Flags().BoolVar(&f.purge, "purge", false, "Also delete the bans and Freezes, and take fluxguard's labels and annotations off every object")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "Do not ask")
	return cmd
}

func (f *uninstallFlags) run(ctx context.Context, s *session) error {
	installer, err := s.connectInstaller(install.ConnectToChange)
	if err != nil {
		return err
	}
	removal, err := installer.PlanRemoval(ctx, f.purge)
	if err != nil {
		return err
	}
	for _, gap := range removal.Gaps {
		s.warn("a hold may be left behind: %s", gap)
	}

	question := fmt.Sprintf("Remove fluxguard from %s, and lift the holds of %s?", installer.REST.Host, removal.Holds)
	if f.purge {
		question += " This also deletes every ban, Freeze, lock and protection."
	}
	switch {
	case removal.IsEmpty():
		s.tell("fluxguard is not installed, and nothing is held.")
	case f.dryRun.value != "none":
		err = removal.DryRun(ctx, func(change install.Change) { s.say("%s %s (dry run)", change.Object, change.Action) })
	case !f.yes && !s.confirm(ctx, question):
		return errors.New("nothing was removed")
	default:
		var orphans []hold.Orphan
		orphans, err = removal.Run(ctx, func(change install.Change) { s.say("%s %s", change.Object, change.Action) })
		for _, orphan := range orphans {
			s.warn("%s", orphan)
		}
	}
	if err != nil {
		return err
	}
	if removal.HelmRelease != "" {
		s.say("Helm still has the record of the release %s. Remove it with helm uninstall; `helm list -A` shows its namespace.", removal.HelmRelease)
	}
	for _, kept := range removal.Kept {
		s.say("The CRD stays, with %s. To delete both: kubectl fluxguard uninstall --purge", kept)
	}
	return nil
}
