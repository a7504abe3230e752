package desired

import (
	"context"
	"errors"
	"fmt"
	"slices"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// UpgradeOptions say how to render a Helm upgrade.
type UpgradeOptions struct {
	Charts *chartrepo.Client
	// Values are laid over those of the release.
	Values map[string]any
	// Forced is true if Flux will be asked to upgrade, even if nothing has changed.
	Forced bool
}

// Upgrade is what is known about a Helm upgrade, besides the state that it wants.
type Upgrade struct {
	// Installed are the objects of the revision that it starts from.
	Installed []*Object
	// Generated has, for each object, the fields that the chart makes up anew each time.
	Generated map[objmeta.ID][]GeneratedField
	// NotRendered says why the upgrade could not be rendered yet. The manager's state is then empty.
	NotRendered string

	// IsDue is false if Flux sees no reason to upgrade. The manager's state is then that of the installed revision.
	IsDue bool
	// CorrectsDrift is true if Flux undoes edits between upgrades.
	CorrectsDrift bool
	// Note says why a change that was found brings no upgrade.
	Note string
	// InstalledChart and NextChart are the names in Chart.yaml, where they are known.
	InstalledChart, NextChart string

	// installed is the state of the installed revision, and chartVersion its chart's version.
	installed    *State
	chartVersion string
}

// upgrading is a manager whose next revision is being rendered.
type upgrading struct {
	*Manager
	*Upgrade
}

// LoadUpgrade gives a manager the state of its release's next revision: from the working
// copy if that has its chart, or else from the chart that source-controller has fetched.
func (l *Loader) LoadUpgrade(ctx context.Context, m *Manager, options UpgradeOptions) (*Upgrade, error) {
	next := upgrading{m, &Upgrade{Generated: map[objmeta.ID][]GeneratedField{}}}
	return next.Upgrade, l.loadUpgrade(ctx, next, options)
}

func (l *Loader) loadUpgrade(ctx context.Context, next upgrading, options UpgradeOptions) error {
	release := render.Release{Name: next.ID.Name, Namespace: next.ID.Namespace, Values: options.Values, Upgrade: true}
	if err := l.LearnSecrets(ctx, next.Manager); err != nil {
		return err
	}
	if err := l.loadInstalled(ctx, next, &release); err != nil {
		return err
	}
	if err := l.decideUpgrade(ctx, next, options); err != nil {
		return err
	}
	if !next.IsDue && !l.UsesPath(next.Manager) {
		next.setState(next.installed)
		return nil
	}
	loaded, err := l.loadChart(ctx, next, options)
	if loaded == nil {
		return err
	}
	next.NextChart = loaded.Name()
	if release.Capabilities, err = l.cluster.Capabilities(); err != nil {
		return err
	}
	// What differs between these two renders is generated, and no part of the change.
	repeatable, err := l.renderUpgrade(ctx, next, loaded, release)
	if err != nil {
		return err
	}
	release.Random = true
	random, err := l.renderUpgrade(ctx, next, loaded, release)
	if err != nil {
		return err
	}
	for i, object := range repeatable.Objects {
		if i < len(random.Objects) && random.Objects[i].ID == object.ID {
			next.Generated[object.ID] = generatedFields(object, random.Objects[i])
		}
	}
	if next.IsDue || isNewChart(next, loaded) {
		next.IsDue = true
		next.setState(repeatable)
		return nil
	}
	l.keepChartVersion(next, repeatable)
	return nil
}

// decideUpgrade says whether Flux will upgrade, as far as that can be told without the working copy's chart.
func (l *Loader) decideUpgrade(ctx context.Context, next upgrading, options UpgradeOptions) error {
	isAskedFor := next.Resource == nil || len(options.Values) > 0 || options.Forced || flux.AwaitsForcedUpgrade(next.Resource)
	if isAskedFor {
		next.IsDue = true
		return nil
	}
	mode, _, _ := unstructured.NestedString(next.Resource.Object, "spec", "driftDetection", "mode")
	next.CorrectsDrift = mode == "enabled"
	if next.installed != nil && l.hasGivenUp(ctx, next.Manager) {
		next.CorrectsDrift, next.Note = false, "it is out of retries, and upgrades only after a new change or `flux reconcile helmrelease --reset`"
		return nil
	}
	if next.IsDue {
		return nil
	}
	found, err := l.changeSince(ctx, next.Manager, flux.LastRelease(next.Resource))
	if err != nil {
		return errors.New(next.Secrets.Text(err.Error()))
	}
	next.IsDue = found.what != ""
	return nil
}

// isNewChart reports whether source-controller would take the working copy's chart for a new one.
func isNewChart(next upgrading, loaded *chart.Chart) bool {
	strategy, _, _ := unstructured.NestedString(next.Resource.Object, "spec", "chart", "spec", "reconcileStrategy")
	goesByVersion := next.sourcePath() != "" && strategy != "Revision"
	return !goesByVersion || loaded.Metadata.Version != next.chartVersion
}

// keepChartVersion handles a chart in the working copy whose version is the installed one.
// If the user asked about this very release, its change is shown all the same.
func (l *Loader) keepChartVersion(next upgrading, rendered *State) {
	isInstalled := func(object *Object) bool {
		i := slices.IndexFunc(next.Installed, func(other *Object) bool { return other.ID == object.ID })
		return i >= 0 && !slices.ContainsFunc(compare.Exact(object.Wanted, next.Installed[i].Wanted), func(d compare.Difference) bool {
			return !IsGenerated(next.Generated[object.ID], d)
		})
	}
	hasChanged := len(rendered.Objects) != len(next.Installed) || slices.ContainsFunc(rendered.Objects, func(o *Object) bool { return !isInstalled(o) })
	if hasChanged {
		next.Note = fmt.Sprintf("its chart has changed, but Flux upgrades only once the chart's version is no longer %s", next.chartVersion)
	}
	if next.IsDue = hasChanged && l.workingCopy.manager == next.Ref(); next.IsDue {
		next.setState(rendered)
	} else {
		next.setState(next.installed)
	}
}

// loadInstalled reads what the upgrade starts from. A plain release keeps its
// values, as with `helm upgrade --reset-then-reuse-values`.
func (l *Loader) loadInstalled(ctx context.Context, next upgrading, release *render.Release) error {
	stored, err := l.cluster.FindRelease(ctx, storageOf(next.Manager))
	if errors.Is(err, live.ErrNotInstalled) && next.Resource != nil {
		next.IsDue = true
		return nil
	} else if err != nil {
		return err
	}
	installed, err := l.readRevision(ctx, stored)
	if err != nil {
		return err
	}
	l.learnFormerSecrets(ctx, next.Manager, installed.Config)
	// Flux answers a revision that failed, or that is not its own, with an upgrade.
	next.IsDue = stored.Status != "deployed" || !installed.is(flux.LastRelease(next.Resource))
	release.Previous = installed.Version
	if installed.Chart != nil && installed.Chart.Metadata != nil {
		next.InstalledChart, next.chartVersion = installed.Chart.Metadata.Name, installed.Chart.Metadata.Version
	}
	if next.Resource == nil {
		release.Values = loader.MergeMaps(installed.Config, release.Values)
	}
	before, err := l.prepare(next.Manager, render.Output{Objects: installed.objects}, installed.Namespace, "")
	if err != nil {
		return err
	}
	next.installed, next.Installed = before, before.Objects
	return nil
}

func (l *Loader) renderUpgrade(ctx context.Context, next upgrading, loaded *chart.Chart, release render.Release) (*State, error) {
	var output render.Output
	var err error
	if next.Resource == nil {
		output, err = l.renderer.Chart(ctx, loaded, release)
	} else {
		output, err = l.renderer.HelmRelease(ctx, next.Resource, loaded, l.lookup, release)
		release = render.ReleaseOf(next.Resource)
		ssautil.SetCommonMetadata(output.Objects, render.OwnerLabels(next.ID), nil)
	}
	if err != nil {
		return nil, err
	}
	render.MarkAsHelms(output.Objects, release.Name, release.Namespace)
	return l.prepare(next.Manager, output, release.Namespace, "")
}
