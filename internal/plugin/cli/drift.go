package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/drift"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
)

type driftFlags struct {
	targets
	triggers      triggerFlags
	format        reportFormat
	options       drift.Options
	allNamespaces bool
	// pendingFor is nil unless its flag is given.
	pendingFor *time.Duration
}

func newDriftCommand(s *session) *cobra.Command {
	f := &driftFlags{}
	cmd := &cobra.Command{
		Use:   "drift [TARGET...]",
		Short: "Show where the cluster differs from Git",
		Long: templates.LongDesc(`
			Compare the cluster with what its Kustomizations, HelmReleases, Helm releases and ResourceSets want, and show changed fields, missing objects and fields added by hand. Nothing is corrected.

			A target is a manager, a Namespace or one object; helm/NAME is a release made with the Helm CLI. Without a target, drift checks the current namespace.

			The exit code is 0 for no drift, 1 for drift or a manager that is stuck for longer than --pending-for, and 2 if something could not be compared.`),
		Example: templates.Examples(`
			# A Kustomization, and the managers that it applies
			kubectl fluxguard drift ks/apps -n flux-system

			# One object, against a checkout
			kubectl fluxguard drift deploy/web --path ~/src/fleet

			# Keep watching the whole cluster
			kubectl fluxguard drift -A --trigger resource,interval -o json`),
		Annotations: exitsLikeDiff(),
		RunE:        func(cmd *cobra.Command, args []string) error { return f.run(cmd, s, args) },
	}
	f.addFlags(cmd)
	f.format.addFlag(cmd)
	f.triggers.addFlags(cmd)
	cmd.Flags().BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "Check every manager in the cluster")
	cmd.Flags().StringVar(&f.options.Path, "path", "", "A checkout to compare a Kustomization with, in place of its source's artifact")
	cmd.Flags().StringSliceVar(&f.options.IgnoreWriters, "ignore-writer", nil, "Field managers, with * as a wildcard, whose added fields do not count as drift")
	cmd.Flags().Func("pending-for", "Count a manager that has been stuck for longer than this `duration` as a finding", f.setPendingFor)
	return cmd
}

func (f *driftFlags) setPendingFor(value string) error {
	limit, err := time.ParseDuration(value)
	if err == nil && limit < 0 {
		err = errors.New("it must not be negative")
	}
	f.pendingFor = &limit
	return err
}

func (f *driftFlags) run(cmd *cobra.Command, s *session, args []string) error {
	run, err := f.triggers.connect(s, cmd, &f.format)
	if err != nil {
		return err
	}
	selection, err := f.parse(run.cluster, args)
	if err != nil {
		return err
	}
	cluster, err := live.Connect(run.cluster.REST, run.cluster.Mapper, f.watch(run))
	if err != nil {
		return err
	}
	if !run.plan.Continuous() {
		f.options.Progress = s.activities()
		return f.report(cmd.Context(), s, drift.NewChecker(cluster, f.options), selection)
	}

	checker := drift.NewChecker(cluster, f.options)
	alerter := &drift.Alerter{PendingFor: f.pendingFor, Describe: func(finding drift.Finding) []string { return describeFinding(finding, false, false) }}
	return runLong(cmd.Context(), run, func(ctx context.Context, scope trigger.Scope) ([]drift.Alert, error) {
		reports, err := checker.Check(ctx, selection, scope)
		if err != nil {
			return nil, err
		}
		return alerter.Alerts(reports)
	})
}

func (f *driftFlags) parse(c *cluster, args []string) (desired.Selection, error) {
	for _, pattern := range f.options.IgnoreWriters {
		if _, err := path.Match(pattern, ""); err != nil {
			return desired.Selection{}, fmt.Errorf("--ignore-writer %q: %w", pattern, err)
		}
	}
	switch {
	case !f.given(args):
		return desired.Selection{Namespace: c.scope(f.allNamespaces)}, nil
	case f.allNamespaces:
		return desired.Selection{}, errors.New("-A checks every manager, so it takes no target")
	}
	return f.selection(c, args)
}

// watch returns nil unless the resource trigger is on.
func (f *driftFlags) watch(run *triggered) live.WatchFunc {
	if !run.plan.Watches() {
		return nil
	}
	return func(ctx context.Context, kind *meta.RESTMapping, namespace string) error {
		if f.allNamespaces {
			namespace = "" // One watch for each kind is enough.
		}
		return run.resource.Watch(ctx, kind, namespace)
	}
}

func (f *driftFlags) report(ctx context.Context, s *session, checker *drift.Checker, selection desired.Selection) error {
	reports, err := checker.Check(ctx, selection, trigger.Scope{All: true})
	if err != nil {
		return err
	}
	if f.format.structured() {
		err = f.format.encode(s.Out, report[drift.Report]{Items: reports})
	} else {
		printDrift(s, reports, f.format.wide())
	}
	anyIs := func(state drift.State) bool {
		return slices.ContainsFunc(reports, func(r drift.Report) bool { return r.State == state })
	}
	isOverdue := func(r drift.Report) bool { return f.pendingFor != nil && r.StuckLongerThan(*f.pendingFor) }
	return exitFor(err, anyIs(drift.Unknown), anyIs(drift.Drifted) || slices.ContainsFunc(reports, isOverdue))
}
