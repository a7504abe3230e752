// Gen writes the command reference from the plugin's own help.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/fluxguard/fluxguard/internal/plugin/cli"
)

const preface = "# Commands\n\n<!-- Generated from the plugin's help by `make generate`. -->\n\n" +
	"Every command also takes kubectl's connection flags, such as `--context`, `--namespace` and `--as`. `--config FILE` names\n" +
	"[the configuration file](configuration.md#the-configuration-file) that the webhook uses. A TARGET is whatever kubectl takes (`deploy/web`,\n" +
	"`deploy web api`, `-l`, `-f`, `--all`), or Flux v1's `shop:deployment/web`.\n\n" +
	"| Command | Does |\n|---|---|\n"

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: gen FILE")
		os.Exit(2)
	}
	cobra.EnableCommandSorting = false // keep the order of the help's groups
	var index, sections strings.Builder
	for _, command := range runnable(cli.NewCommand(genericiooptions.NewTestIOStreamsDiscard())) {
		name := strings.TrimPrefix(command.CommandPath(), "kubectl fluxguard ")
		fmt.Fprintf(&index, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), command.Short)
		fmt.Fprintf(&sections, "\n## %s\n\n```text\n%s\n```\n", name, help(command))
	}
	if err := os.WriteFile(os.Args[1], []byte(preface+index.String()+sections.String()), 0o644); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func runnable(parent *cobra.Command) (commands []*cobra.Command) {
	for _, command := range parent.Commands() {
		if command.HasSubCommands() {
			commands = append(commands, runnable(command)...)
		} else if !command.Hidden {
			commands = append(commands, command)
		}
	}
	return commands
}

func help(command *cobra.Command) string {
	parts := []string{command.UseLine(), command.Short + "."}
	if command.Long != "" {
		parts[1] = command.Long
	}
	if command.Example != "" {
		parts = append(parts, "Examples:\n"+command.Example)
	}
	if flags := command.LocalFlags().FlagUsagesWrapped(110); flags != "" {
		parts = append(parts, "Flags:\n"+flags)
	}
	var lines []string
	for line := range strings.Lines(strings.Join(parts, "\n\n")) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return strings.Join(lines, "\n")
}
