package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// loadChart returns nil, and sets NotRendered, if Flux has not fetched the chart yet.
func (l *Loader) loadChart(ctx context.Context, next upgrading, options UpgradeOptions) (*chart.Chart, error) {
	checkout, local := l.workingCopy.checkout(next.Manager, next.sourcePath())
	switch {
	case next.Resource == nil && local:
		return options.Charts.LoadAsHelm(ctx, checkout.Dir)
	case next.Resource == nil:
		return nil, errors.New("a plain Helm release has no source: give the path of its chart")
	}
	spec, err := render.Spec[render.HelmReleaseSpec](next.Resource)
	if err != nil {
		return nil, err
	}
	var loaded *chart.Chart
	if local {
		loaded, err = l.localChart(ctx, next.Manager, checkout, spec, options)
	} else {
		loaded, err = l.fetchedChart(ctx, next, spec)
	}
	if loaded == nil || err != nil {
		return nil, err
	}
	// Flux adds its source's digest to a chart's version, which most charts put in a label.
	if strings.HasPrefix(next.chartVersion, strings.TrimPrefix(loaded.Metadata.Version, "v")+"+") {
		loaded.Metadata.Version = next.chartVersion
	}
	return loaded, nil
}

func (l *Loader) localChart(ctx context.Context, m *Manager, checkout render.Checkout, spec render.HelmReleaseSpec, options UpgradeOptions) (*chart.Chart, error) {
	var hidden []string
	// A chart from a chart repository is packed by helm, which hides other files.
	if m.Source.Kind == "GitRepository" && render.IsDir(checkout.Dir) {
		tree, err := l.packedCopy(ctx, m, checkout)
		if err != nil {
			return nil, err
		}
		hidden = tree.Chart(checkout.Dir).Hidden
	}
	loaded, err := options.Charts.LoadAsFlux(ctx, checkout.Dir, hidden...)
	if err != nil {
		return nil, err
	}
	return loaded, spec.UseValuesFiles(loaded, func(name string) ([]byte, error) {
		return fileset.ReadText(filepath.Join(cmp.Or(l.workingCopy.repository, checkout.Dir), filepath.Clean("/"+name)))
	})
}

func (l *Loader) fetchedChart(ctx context.Context, next upgrading, spec render.HelmReleaseSpec) (*chart.Chart, error) {
	ref, want := chartSourceOf(next.Manager), spec.Chart.Spec
	source, err := l.source(ctx, ref)
	isAbsent := apierrors.IsNotFound(err) && want.Chart != ""
	if isAbsent || err == nil && !isFetchedFor(spec, source) {
		next.NotRendered = fmt.Sprintf("Flux has not fetched chart %s %s yet", want.Chart, cmp.Or(want.Version, "*"))
		return nil, nil
	}
	found, err := l.artifactOf(ctx, ref)
	if err != nil {
		return nil, err
	}
	checkout, err := l.checkout(ctx, found, ".")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ref, err)
	}
	return loader.LoadDir(render.ChartDir(checkout.Dir))
}

// isFetchedFor reports whether a source has the chart that a spec asks for. Only helm-controller updates
// the HelmChart of a spec.chart, and not while the HelmRelease is suspended.
func isFetchedFor(spec render.HelmReleaseSpec, source *unstructured.Unstructured) bool {
	want := spec.Chart.Spec
	name, _, _ := unstructured.NestedString(source.Object, "spec", "chart")
	version, _, _ := unstructured.NestedString(source.Object, "spec", "version")
	return want.Chart == "" || name == want.Chart && cmp.Or(version, "*") == cmp.Or(want.Version, "*")
}
