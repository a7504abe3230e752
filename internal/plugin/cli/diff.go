package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/report/markdown"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
)

type diffFlags struct {
	targets
	format                 reportFormat
	path, from, to, base   string
	values, failOn         []string
	releaseName, outputDir string
	offline                offlineFlags
}

func newDiffCommand(s *session) *cobra.Command {
	f := &diffFlags{}
	cmd := &cobra.Command{
		Use:   "diff (TARGET [--path DIR] | --base REVISION [PATH] | --from DIR --to DIR)",
		Short: "Show what a change will do, before it is applied",
		Long: templates.LongDesc(`
			With a target, show what its manager would create, change and prune in the cluster, and which writes a lock, a ban or the owner rule would refuse.

			With --base, compare the working tree with the commit at which it left a branch. With --from and --to, compare two Flux repositories, kustomize directories or Helm charts. Neither form needs a cluster. Everything that the change can affect is rendered as Flux would render it.

			Every form reports findings: refused, data-loss, conflict and broken. Without a cluster there are also unrendered and configuration, and .fluxguard.yaml at the top of the repository can fit the check to its layout.

			The exit code is 0 for no changes, 1 for changes or findings, and 2 if something could not be compared. With --fail-on, only a finding of those kinds exits 1.`),
		Example: templates.Examples(`
			# What would this checkout do to the cluster?
			kubectl fluxguard diff ks/apps -n flux-system --path .

			# What does this branch change? Ready to post on a pull request
			kubectl fluxguard diff --base origin/main -o markdown

			# Fail only if the change will be refused, or may delete data
			kubectl fluxguard diff --base origin/main --fail-on refused,data-loss

			# The claim is meant to go
			kubectl fluxguard diff --base origin/main --accept 'data-loss PersistentVolumeClaim/shop/orders'

			# What does a chart's change do to each environment?
			kubectl fluxguard diff --from old/web --to new/web --values prod.yaml staging.yaml`),
		Annotations: exitsLikeDiff(),
		RunE:        func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), s, args) },
	}
	f.addFlags(cmd)
	f.format.choices = []string{"markdown", "json", "yaml"}
	flags := cmd.Flags()
	flags.VarP(&f.format, "output", "o", "Output format; the default is a unified diff")
	flags.StringVar(&f.path, "path", "", "A checkout or chart to preview, in place of what the target's source has fetched")
	flags.StringVar(&f.from, "from", "", "The directory before the change")
	flags.StringVar(&f.to, "to", "", "The directory after the change")
	flags.StringSliceVar(&f.values, "values", nil, "Helm values files: one section for each with --from, or overrides of a release's values")
	flags.StringVar(&f.base, "base", "", "The branch that the working tree is to be merged into, such as origin/main")
	f.offline.add(cmd)
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "Exit 1 only for findings of these kinds: "+strings.Join(findingKinds(), ", "))
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(findingKinds(), cobra.ShellCompDirectiveNoFileComp))
	flags.StringVar(&f.releaseName, "release-name", "release-name", "The release that a chart in --from or --to is rendered as")
	flags.StringVar(&f.outputDir, "output-dir", "", "A new or empty directory to write both sides to")
	return cmd
}

func findingKinds() (names []string) {
	for _, kind := range changeset.FindingKinds() {
		names = append(names, string(kind))
	}
	return names
}

func (f *diffFlags) failingKinds() (kinds []changeset.FindingKind, err error) {
	for _, name := range f.failOn {
		kind := changeset.FindingKind(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(changeset.FindingKinds(), kind) {
			return nil, fmt.Errorf("--fail-on takes %s, and not %q", strings.Join(findingKinds(), ", "), name)
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

func (f *diffFlags) run(ctx context.Context, s *session, args []string) error {
	if entries, _ := os.ReadDir(f.outputDir); len(entries) > 0 {
		return fmt.Errorf("--output-dir %s is not empty: what is in it would pass for part of the result", f.outputDir)
	}
	failing, err := f.failingKinds()
	if err != nil {
		return err
	}
	compare := f.withCluster
	if f.from != "" || f.to != "" || f.base != "" {
		compare = f.withoutCluster
	}
	sections, err := compare(ctx, s, args)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	if f.outputDir != "" {
		if err := changeset.WriteSections(f.outputDir, sections); err != nil {
			return err
		}
	}
	switch {
	case f.format.structured():
		err = f.format.encode(s.Out, report[changeset.Summary]{Items: changeset.Summarise(sections)})
	case f.format.value == "markdown":
		_, err = fmt.Fprint(s.Out, markdown.Comment(sections))
	default:
		err = printDiff(ctx, s, sections)
	}
	return exitFor(err, changeset.AnyFailed(sections), changeset.AnyFound(sections, failing...))
}

func (f *diffFlags) withCluster(ctx context.Context, s *session, args []string) ([]changeset.Section, error) {
	for len(f.values) > 0 && len(args) > 1 && slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(args[1])) {
		f.values, args = append(f.values, args[1]), slices.Delete(args, 1, 2) // TARGET --values a.yaml b.yaml
	}
	if !f.given(args) {
		return nil, errors.New("name a target, such as ks/apps, or give --base, or --from and --to")
	}
	if name := f.offline.firstGiven(); name != "" {
		return nil, fmt.Errorf("--%s is for a comparison without a cluster: it goes with --base, or --from and --to", name)
	}
	values, err := render.ReadValues(f.values...)
	if err != nil {
		return nil, err
	}
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	selection, err := f.selection(c, args)
	if err != nil {
		return nil, err
	}
	cluster, err := live.Connect(c.REST, c.Mapper, nil)
	if err != nil {
		return nil, err
	}
	return preview.Run(ctx, cluster, selection, preview.Options{Path: f.path, Charts: newChartClient(), Values: values, Progress: s.activities()})
}

func (f *diffFlags) withoutCluster(ctx context.Context, s *session, args []string) ([]changeset.Section, error) {
	var path string
	if f.base != "" && len(args) > 0 && (len(f.values) == 0 || render.IsDir(args[0])) {
		path, args = args[0], args[1:]
	}
	if len(f.values) > 0 { // --values a.yaml b.yaml, as a shell's glob writes it.
		f.values, args = append(f.values, args...), nil
	}
	hasTarget := f.path != "" || f.given(args)
	switch {
	case f.base != "" && (f.from != "" || f.to != "" || hasTarget):
		return nil, errors.New("--base takes at most one directory, and neither --from, --to nor --path")
	case f.base == "" && (f.from == "" || f.to == "" || hasTarget):
		return nil, errors.New("--from and --to go together, and take neither a target nor --path")
	}
	options, err := f.offline.options(s)
	if err != nil {
		return nil, err
	}
	defer func() { go options.Renderer.Close() }()                 // The output need not wait. A worker also ends with this program.
	options.Renderer.Prepare(ctx, max(1, runtime.GOMAXPROCS(0)-1)) // One core reads the files meanwhile.
	options.ReleaseName, options.ValuesFiles, options.RendersAll = f.releaseName, f.values, f.outputDir != ""
	if f.base != "" {
		return offline.CompareWithBase(ctx, f.base, path, options)
	}
	return offline.CompareDirs(ctx, f.from, f.to, options)
}

func newChartClient() *chartrepo.Client {
	cache, err := os.UserCacheDir()
	if err != nil {
		return chartrepo.New("")
	}
	return chartrepo.New(filepath.Join(cache, "fluxguard", "charts"))
}
