package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/gate"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

func newApproveCommand(s *session) *cobra.Command {
	var (
		targets targets
		write   writeFlags
		options gate.Options
		yes     bool
	)
	cmd := &cobra.Command{
		Use:   "approve TARGET...",
		Short: "Move a gate, or a pinned Kustomization, to one revision",
		Long: templates.LongDesc(`
			Show the revision that is waiting, what each manager will apply of it, and the findings. Then ask, and apply exactly that revision, whatever has been pushed since.

			The command waits for the managers, and fails if one of them fails. Without a terminal it needs --revision or --yes.`),
		Example: templates.Examples(`
			# See what is waiting at a gate, and approve it
			kubectl fluxguard approve gitrepository/prod -n flux-system

			# Approve one commit, which may be an older one
			kubectl fluxguard approve gitrepository/prod -n flux-system --revision 4f2a9c1 -m "CHG-1182"

			# Move a pinned Kustomization to the newest revision, and keep it pinned there
			kubectl fluxguard approve ks/apps -n flux-system`),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkLength("--message", options.Reason); err != nil {
				return err
			}
			c, out, err := write.connect(s)
			if err != nil {
				return err
			}
			options.Confirm = func(shown *pin.Preview) error {
				printRevisionPreview(s, shown)
				switch {
				case yes || !c.Writes():
				case !printers.IsTerminal(s.In) && options.Revision == "":
					return fmt.Errorf("nothing was approved, because there is no terminal to ask on. To approve what is shown: kubectl fluxguard approve %s --revision %s",
						shown.Target.Target(), flux.HashOf(shown.Revision))
				case !s.confirm(cmd.Context(), questionAbout(shown, "Approve %s for %s?")):
					return errors.New("nothing was approved")
				}
				return nil
			}
			objects, errs, err := targets.resolveAsUser(cmd.Context(), c, args)
			if err != nil {
				return err
			}
			return c.each(cmd.Context(), objects, errs, func(obj *unstructured.Unstructured) error {
				return out.print(gate.Approve(cmd.Context(), c.Cluster, obj, options))
			})
		},
	}
	targets.addFlags(cmd)
	write.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.Revision, "revision", "", "Approve this `REVISION` and not the newest: a whole hash, or at least 7 digits of one that has waited at the gate")
	flags.StringVarP(&options.Reason, "message", "m", "", fmt.Sprintf("Why, in up to %d characters; the history has it", guard.MaxReasonLength))
	flags.BoolVarP(&yes, "yes", "y", false, "Do not ask")
	flags.DurationVar(&options.Timeout, "timeout", 5*time.Minute, "How long to wait for the managers; 0 does not wait")
	return cmd
}

// confirmPin shows the preview of a pin, and returns an error if the Kustomization is to stay as it is.
func confirmPin(ctx context.Context, s *session, shown *pin.Preview, yes bool) error {
	printRevisionPreview(s, shown)
	switch isSameRevision := flux.IsSameRevision(shown.From, shown.Revision); {
	case yes || !shown.HasChanges() && (isSameRevision || shown.IsComplete()):
	case !printers.IsTerminal(s.In) && !shown.IsComplete():
		return errors.New("nothing was changed, because not all that Flux would apply could be shown. To go on all the same, add --yes")
	case !s.confirm(ctx, questionAbout(shown, "Apply %s, and pin %s there?")):
		return errors.New("nothing was changed")
	}
	return nil
}

// questionAbout takes a format for the revision and the target.
func questionAbout(shown *pin.Preview, format string) string {
	question := fmt.Sprintf(format, shown.Revision, shown.Target)
	if !shown.IsComplete() {
		return "Flux may apply more than is shown. " + question
	}
	return question
}

func printRevisionPreview(s *session, shown *pin.Preview) {
	if !flux.IsSameRevision(shown.From, shown.Revision) {
		s.tell("%s goes from %s to %s", shown.Target, cmp.Or(shown.From, "no revision"), shown.Revision)
	}
	if shown.Err != nil {
		s.tell("No preview of what Flux will apply: %s", verb.Describe(shown.Err))
	}
	for _, section := range shown.Sections {
		printNextApply(s, section)
		for _, finding := range section.Findings {
			s.warn("%s", text.Fold(finding.Message))
		}
	}
	if shown.IsComplete() && !shown.HasChanges() {
		s.tell("That revision changes no object.")
	}
}
