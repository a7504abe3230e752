package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
)

type chartLoader func(context.Context) (*chart.Chart, error)

func (v *view) planRelease(ctx context.Context, n *node, helmRelease *unstructured.Unstructured) error {
	found := v.referencesOf(n, helmRelease, "its values are left out")
	spec, source, err := v.chartSpecOf(n, helmRelease)
	if err != nil {
		return err
	}
	plan := v.planLocalChart
	if isChartRepository(source.Kind) {
		plan = v.planRemoteChart
	}
	load, err := plan(ctx, n, spec, source)
	if err != nil {
		return err
	}
	release := v.capabilities.withAPIs(nil)
	if n.mayAskForAPIs() {
		apis := v.apisOf(cmp.Or(kubeConfigOf(helmRelease), n.Cluster))
		release, n.variant = v.capabilities.withAPIs(apis), strings.Join(apis, ",")
	}
	n.namespace = render.ReleaseOf(helmRelease).Namespace
	release.Upgrade, release.WithHooks, release.InCluster = v.isUpgrade(n.key), true, v.supplied
	release.HasVariables, release.LacksValues = n.mayHaveVariables(), len(n.lacks) > 0
	if n.dependOn(release.Upgrade); release.Upgrade {
		release.Previous = 1
	}
	n.render = func(ctx context.Context) (output, error) {
		loaded, err := load(ctx)
		if err != nil {
			return output{}, err
		}
		return v.renderRelease(ctx, n, helmRelease, loaded, found, release)
	}
	return nil
}

// isUpgrade reports whether a release exists already. Both sides then render it as an upgrade, so that only the change shows.
func (c *comparison) isUpgrade(k key) bool {
	before, after := c.before.state.definitions[k], c.after.state.definitions[k]
	return before != nil && after != nil && c.specs.manager(before).Target == c.specs.manager(after).Target
}

func (v *view) renderRelease(ctx context.Context, n *node, helmRelease *unstructured.Unstructured, loaded *chart.Chart, found references, release render.Release) (output, error) {
	trimmed, found := withStandIns(helmRelease, found)
	rendered, err := v.Renderer.HelmRelease(ctx, trimmed, loaded, found.lookup, release)
	// Many charts refuse an upgrade unless they find the password that they made at their install.
	if err != nil && release.Upgrade && len(rendered.Lookups) > 0 {
		release.Upgrade = false
		rendered, err = v.Renderer.HelmRelease(ctx, trimmed, loaded, found.lookup, release)
	}
	out := output{Output: rendered, chartName: loaded.Name(), chartVersion: loaded.Metadata.Version, unknowns: slices.Concat(n.lacks, rendered.Lookups)}
	if values, _, _ := unstructured.NestedFieldNoCopy(helmRelease.Object, "spec", "values"); release.HasVariables {
		out.unknowns = append(out.unknowns, slices.Compact(render.UnknownVariable().FindAllString(fmt.Sprint(values), -1))...)
	}
	if leftOut := chartrepo.LeftOut(loaded); len(leftOut) > 0 && loaded.Lock != nil && n.inputs != nil {
		out.notes = append(out.notes, fmt.Sprintf("Flux goes by Chart.lock, and so leaves out the dependency %s. Run: helm dependency update", strings.Join(leftOut, ", ")))
	}
	return out, unlessForLackOf(out.unknowns, err)
}

func isChartRepository(kind string) bool { return kind == "HelmRepository" || kind == "OCIRepository" }

// chartSpecOf returns a HelmRelease's spec and the source of its chart. A HelmChart's own spec takes the place of spec.chart.spec.
func (v *view) chartSpecOf(n *node, helmRelease *unstructured.Unstructured) (render.HelmReleaseSpec, key, error) {
	spec, err := render.Spec[render.HelmReleaseSpec](helmRelease)
	source := verdict.SourceKey(n.key, v.specs.manager(helmRelease).Source)
	switch {
	case err != nil:
		return spec, source, err
	case source.Name == "":
		return spec, source, errors.New("it has neither spec.chart.spec.sourceRef nor spec.chartRef")
	case source.Kind != "HelmChart":
		return spec, source, nil
	}
	helmChart := v.find(source)
	if helmChart == nil {
		n.missing = append(n.missing, source.ID)
		return spec, source, skipped(source.String() + " is not in this tree")
	}
	n.dependOn(helmChart.Object["spec"])
	spec.Chart.Spec, err = render.Spec[render.ChartSpec](helmChart)
	return spec, verdict.SourceKey(source, v.specs.manager(helmChart).Source), err
}

func (v *view) planLocalChart(ctx context.Context, n *node, spec render.HelmReleaseSpec, source key) (chartLoader, error) {
	tree, err := v.filesOf(ctx, n, source, spec.Chart.Spec.Chart)
	if err != nil {
		return nil, err
	}
	return v.planChartIn(n, spec, tree)
}

func (v *view) planChartIn(n *node, spec render.HelmReleaseSpec, tree *fileset.Tree) (chartLoader, error) {
	checkout, err := v.checkoutOf(tree, spec.Chart.Spec.Chart)
	if err != nil {
		return nil, err
	}
	// A generated artifact has its chart in a directory, as a packaged one does.
	if spec.Chart.Spec.Chart == "" {
		if err := v.reader.WriteOutAll(checkout.Dir); err != nil {
			return nil, err
		}
		checkout.Dir = render.ChartDir(checkout.Dir)
	}
	var valuesFiles []string
	for _, name := range spec.Chart.Spec.ValuesFiles {
		valuesFiles = append(valuesFiles, layout.Join(tree.Root, name))
	}
	n.read(tree, tree.Chart(checkout.Dir, valuesFiles...))
	n.waitsForVersion = spec.Chart.Spec.Chart != "" && spec.Chart.Spec.ReconcileStrategy != "Revision"
	return func(ctx context.Context) (*chart.Chart, error) {
		loaded, err := v.Charts.LoadAsFlux(ctx, checkout.Dir, n.inputs.Hidden...)
		if err != nil {
			return nil, unlessUnreachable(err)
		}
		return loaded, spec.UseValuesFiles(loaded, func(name string) ([]byte, error) {
			if file := layout.Join(tree.Root, name); slices.Contains(n.inputs.Paths, file) {
				return fileset.ReadText(file)
			}
			return nil, fs.ErrNotExist
		})
	}, nil
}

// unlessUnreachable marks an error as a fetchError if a dependency's host cannot be reached. Any other error means that the chart is broken.
func unlessUnreachable(err error) error {
	if _, isUnreachable := errors.AsType[*chartrepo.UnreachableError](err); isUnreachable {
		return fetchError{err}
	}
	return err
}
