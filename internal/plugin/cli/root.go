// Package cli is the kubectl plugin's command line, one file a verb. It parses flags and
// prints results. What a verb decides is in the package that its file calls.
package cli

//go:generate go run ./gen ../../../docs/reference/commands.md

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
)

// NewCommand returns the plugin's command tree.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	s := &session{IOStreams: streams, flags: genericclioptions.NewConfigFlags(true)}
	s.flags.WrapConfigFn = s.tune
	s.flags.WithDiscoveryQPS(-1)

	root := &cobra.Command{
		Use:           "kubectl-fluxguard",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: kubectlName},
		Short:         "Locks, banned images, ownership and drift for clusters run by Flux",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	s.flags.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&s.configFile, "config", "", "File with further tools and kinds, which install hands to the webhook; the default is $"+configVariable)

	addVerbosityFlag(root)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Locks, protection and bans", newStatusCommand(s), newLockCommand(s), newUnlockCommand(s), newLocksCommand(s), newProtectCommand(s), newPoisonCommand(s), newHistoryCommand(s))
	group("Freezes", newFreezeCommand(s), newExemptCommand(s))
	group("Approvals", newGateCommand(s), newApproveCommand(s))
	group("Ownership", newOwnersCommand(s), newConflictsCommand(s), newTransferCommand(s), newShareCommand(s))
	group("Drift", newDriftCommand(s), newDiffCommand(s))
	group("Operation", newInstallCommand(s), newUninstallCommand(s), newCheckCommand(s), newVersionCommand(s), newCompletionCommand(s))
	s.addCompletions(root)
	return root
}

// newParentCommand returns a command that only has subcommands. It refuses a word that names none of them.
func newParentCommand(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(subcommands...)
	return cmd
}

// exitCode ends a command that has said all there is to say.
type exitCode int //nolint:errname // a status, whose cause has been printed

//nolint:errname // as above
const (
	// exitFailed is for a command that has printed its errors.
	exitFailed exitCode = 1
	// exitFindings and exitTrouble are for the commands that exit like diff(1).
	exitFindings exitCode = 1
	exitTrouble  exitCode = 2
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

const exitsLikeDiffKey = "fluxguard.io/exits-like-diff"

// exitsLikeDiff annotates a command whose errors exit with exitTrouble.
func exitsLikeDiff() map[string]string { return map[string]string{exitsLikeDiffKey: "true"} }

// exitFor ends a report that exits like diff(1). An error comes first, then what could not be judged, and then the findings.
func exitFor(err error, isIncomplete, hasFindings bool) error {
	switch {
	case err != nil:
		return err
	case isIncomplete:
		return exitTrouble
	case hasFindings:
		return exitFindings
	}
	return nil
}

// ServeIfWorker returns at once, unless the plugin has started this process to render for it.
func ServeIfWorker() { render.ServeIfWorker() }

// Run runs the plugin and returns its exit code.
func Run(ctx context.Context, args []string) int {
	silenceLibraries()

	root := NewCommand(genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	nameAfter(os.Args[0], root)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if code, said := errors.AsType[exitCode](err); said {
		return int(code)
	}
	fmt.Fprintln(os.Stderr, "error:", text.Line(verb.Describe(err)))
	if command.Annotations[exitsLikeDiffKey] != "" {
		return int(exitTrouble)
	}
	return int(exitFailed)
}
