package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/plugin/unlock"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

type unlockFlags struct {
	targets
	write   writeFlags
	options unlock.Options
	yes     bool
}

func newUnlockCommand(s *session) *cobra.Command {
	f := &unlockFlags{}
	cmd := &cobra.Command{
		Use:   "unlock TARGET...",
		Short: "Lift a lock, and let Flux apply Git again",
		Long: templates.LongDesc(`
			Lift locks, resume what the locks paused, and ask Flux to reconcile. The command first shows the source's revision, and what Flux will apply. On a terminal, unlock asks before it goes on, unless the preview shows that nothing changes. If the source moves before you answer, unlock shows the new preview and asks again.

			Without a terminal, unlock refuses to lift a rollback if Git may still have the bad version. Pass --yes to lift the rollback anyway.

			Flux does not update a paused HelmRelease from Git. So the HelmRelease resumes only after its Kustomization has applied the latest commit. If the Kustomization fails, the HelmRelease stays paused, and unlock says why.

			A manager stays paused if another lock still holds it, or if a person had suspended it. If unlock is interrupted, run it again.`),
		Example: templates.Examples(`
			# Lift your own lock
			kubectl fluxguard unlock deploy/web

			# In a script: only if the source is at the commit that has the fix
			kubectl fluxguard unlock deploy/web --revision 4f2a9c1

			# Lift another user's lock
			kubectl fluxguard unlock ns/prod --force`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), s, args) },
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "Lift another user's lock; needs the RBAC verb override on locks.fluxguard.io")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "Do not ask, and lift a rollback even if Git may still have the bad version")
	cmd.Flags().StringArrayVar(&f.options.Revisions, "revision", nil, "Unlock only if the source is at this `REVISION`: as the preview names it, or at least 7 digits of its hash; repeat it for several sources")
	cmd.Flags().BoolVar(&f.options.Now, "now", false, "Resume at once, with the spec that each paused object has, even if its parent has not applied Git")
	cmd.Flags().DurationVar(&f.options.Timeout, "timeout", time.Minute, "How long to wait for Flux to resume; after that, the webhook finishes the resume")
	return cmd
}

func (f *unlockFlags) run(ctx context.Context, s *session, args []string) error {
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	f.options.Confirm = func(preview *unlock.Preview) (bool, error) {
		printUnlockPreview(s, preview)
		if !c.Writes() || f.yes {
			return false, nil
		}
		return f.ask(ctx, s, preview)
	}
	objects, errs, err := f.resolveAsUser(ctx, c, args)
	if err != nil {
		return err
	}
	unlocker, err := unlock.NewUnlocker(ctx, c.Cluster, f.options)
	if err != nil {
		return err
	}
	return c.each(ctx, objects, errs, func(obj *unstructured.Unstructured) error { return out.print(unlocker.Unlock(ctx, obj)) })
}

// ask returns an error if the object is to stay locked.
func (f *unlockFlags) ask(ctx context.Context, s *session, preview *unlock.Preview) (hasAsked bool, err error) {
	question := fmt.Sprintf("Unlock %s?", preview.Object)
	switch isTerminal := printers.IsTerminal(s.In); {
	case !isTerminal && preview.MayUndoRollback:
		command := "kubectl fluxguard unlock " + preview.Object.Target()
		if f.options.Force {
			command += " --force"
		}
		return false, fmt.Errorf("left locked, because the unlock may deploy what the rollback abandoned. Make sure that Git has the fix. "+
			"To unlock all the same: %s --yes", command)
	case !isTerminal || preview.IsComplete() && !preview.HasChanges():
		return false, nil
	case !preview.IsComplete():
		question = "Flux may apply more than is shown. " + question
	}
	if !s.confirm(ctx, question) {
		return true, errors.New("left locked")
	}
	return true, nil
}

// printUnlockPreview leaves out refusals: they come from the lock that is about to go.
func printUnlockPreview(s *session, preview *unlock.Preview) {
	for _, source := range preview.Moved {
		s.tell("%s has moved to %s since that preview, so here is a new one.", source.Ref, source.Revision)
	}
	// A warning is printed once in a command, but each preview must be complete by itself.
	if len(preview.Moved) > 0 {
		s.warned.Clear()
	}
	s.warnAll(preview.Warnings)
	for _, source := range preview.MainSources() {
		s.tell("%s is at revision %s", source.Ref, source.Revision)
	}
	for _, id := range preview.Unforeseen {
		s.tell("No preview of what %s will do: only its own controller can tell", id)
	}
	if preview.Err != nil {
		s.tell("No preview of what Flux will apply: %s", verb.Describe(preview.Err))
	}
	for _, apply := range preview.Applies {
		printNextApply(s, apply.Section)
		for _, finding := range apply.Findings {
			isToldBelow := apply.PrunesNamespace && finding.Path == changeset.PathOf(objmeta.NamespaceID(preview.Object.Home()))
			if finding.Kind != changeset.Refused && !isToldBelow {
				s.warn("%s", text.Fold(finding.Message))
			}
		}
		if apply.PrunesNamespace {
			s.warn("%s will prune %s, which deletes all that is in it", apply.Title, objmeta.NamespaceID(preview.Object.Home()))
		}
	}
}

// printNextApply prints all of a manager's section but its findings.
func printNextApply(s *session, section changeset.Section) {
	for _, failure := range section.Errors {
		s.tell("No preview of what %s will apply: %s", section.Title, verb.NameRole(text.Fold(failure)))
	}
	if changed := section.Shown(); len(changed) > 0 {
		s.tell("%s will apply this next:", section.Title)
		printUnified(s.ErrOut, changed)
	}
	for _, note := range section.Notes {
		s.warn("%s", verb.NameRole(text.Fold(note)))
	}
}
