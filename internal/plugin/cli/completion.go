package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/plugins"
)

func newCompletionCommand(s *session) *cobra.Command {
	return &cobra.Command{
		Use:   "completion [bash|zsh|fish|powershell]",
		Short: "Print the script for shell completion",
		Long: templates.LongDesc(`
			Print the script kubectl_complete-fluxguard. Once it is on PATH, kubectl's own completion covers this plugin's commands, flags and live object names, in any shell.

			With the name of a shell, print its completion for the program kubectl-fluxguard instead.`),
		Example: templates.Examples(`
			# Complete kubectl fluxguard
			kubectl fluxguard completion > ~/.local/bin/kubectl_complete-fluxguard
			chmod +x ~/.local/bin/kubectl_complete-fluxguard`),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				_, err := fmt.Fprint(s.Out, plugins.Completer)
				return err
			}
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(s.Out, true)
			case "zsh":
				return root.GenZshCompletion(s.Out)
			case "fish":
				return root.GenFishCompletion(s.Out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(s.Out)
			}
		},
	}
}
