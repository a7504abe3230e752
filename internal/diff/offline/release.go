package offline

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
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
	n.render = func(ctx context.Context) (output, error) {
		loaded, err := load(ctx)
		if err != nil {
			return output{}, err
		}
		rendered, err := v.Renderer.HelmRelease(ctx, withoutMissingValues(helmRelease, found), loaded, found.lookup, release)
		return output{Output: rendered, chartName: loaded.Name(), chartVersion: loaded.Metadata.Version}, err
	}
	return nil
}

func isChartRepository(kind string) bool { return kind == "HelmRepository" || kind == "OCIRepository" }

// chartSpecOf returns a HelmRelease's spec and the source of its chart. A HelmChart's own spec takes the place of spec.chart.spec.
func (v *view) chartSpecOf(n *node, helmRelease *unstructured.Unstructured) (render.HelmReleaseSpec, key, error) {
	spec, err := render.Spec[render.HelmReleaseSpec](helmRelease)
	source := verdict.SourceKey(n.key, flux.ReadManager(helmRelease).Source)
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
	return spec, verdict.SourceKey(source, flux.ReadManager(helmChart).Source), err
}

func (v *view) planLocalChart(ctx context.Context, n *node, spec render.HelmReleaseSpec, source key) (chartLoader, error) {
	tree, err := v.filesOf(ctx, n, source, spec.Chart.Spec.Chart)
	if err != nil {
		return nil, err
	}
	checkout, err := checkoutOf(tree, spec.Chart.Spec.Chart)
	if err != nil {
		return nil, err
	}
	// A generated artifact has its chart in a directory, as a packaged one does.
	if spec.Chart.Spec.Chart == "" {
		checkout.Dir = render.ChartDir(checkout.Dir)
	}
	var valuesFiles []string
	for _, name := range spec.Chart.Spec.ValuesFiles {
		valuesFiles = append(valuesFiles, layout.Join(tree.Root, name))
	}
	n.read(tree, tree.Chart(checkout.Dir, valuesFiles...))
	n.waitsForVersion = spec.Chart.Spec.Chart != "" && spec.Chart.Spec.ReconcileStrategy != "Revision"
	return func(ctx context.Context) (*chart.Chart, error) {
		loaded, err := v.Charts.Load(ctx, checkout.Dir, n.inputs.Hidden...)
		if err != nil {
			return nil, unlessUnreachable(err)
		}
		return loaded, spec.UseValuesFiles(loaded, func(name string) ([]byte, error) {
			if file := layout.Join(tree.Root, name); slices.Contains(n.inputs.Paths, file) {
				return render.ReadFile(file)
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

func (v *view) planRemoteChart(_ context.Context, n *node, spec render.HelmReleaseSpec, source key) (chartLoader, error) {
	from, found, err := v.source(n, source)
	switch {
	case err != nil:
		return nil, err
	case !found || from.URL == "":
		return nil, skipped(source.String() + " is not in this tree")
	}
	ref := chartrepo.Ref{Repository: from.URL, Name: spec.Chart.Spec.Chart, Version: spec.Chart.Spec.Version, PlainHTTP: from.Insecure}
	if source.Kind == "OCIRepository" {
		ref.IsArtifact, ref.IsRange = true, from.Ref.Digest == "" && from.Ref.Semver != ""
		ref.Version, ref.Filter = cmp.Or(from.Ref.Digest, from.Ref.Semver, from.Ref.Tag, "latest"), from.Ref.SemverFilter
	}
	n.dependOn(ref)
	if strings.Contains(ref.String(), "${") {
		return nil, skipped(fmt.Sprintf("its chart %s has a variable without a value: give that with --supply", ref))
	}
	if name := from.CertSecretRef.Name; name != "" {
		ref.TLS = certificatesOf(v.readable(n, objmeta.ID{Kind: "Secret", Namespace: source.Namespace, Name: name}))
	}
	return func(ctx context.Context) (*chart.Chart, error) {
		loaded, err := v.Charts.Fetch(ctx, ref)
		if err != nil {
			return nil, fetchError{err}
		}
		return loaded, spec.UseValuesFiles(loaded, func(name string) ([]byte, error) {
			for _, file := range loaded.Raw {
				if file.Name == path.Clean(name) {
					return file.Data, nil
				}
			}
			return nil, fs.ErrNotExist
		})
	}, nil
}

// certificatesOf reads a certSecretRef. secret may be nil.
func certificatesOf(secret *unstructured.Unstructured) chartrepo.TLS {
	if secret == nil {
		return chartrepo.TLS{}
	}
	read := func(name string) string {
		plain, _, _ := unstructured.NestedString(secret.Object, "stringData", name)
		encoded, _, _ := unstructured.NestedString(secret.Object, "data", name)
		decoded, _ := base64.StdEncoding.DecodeString(encoded) // The handshake reports it.
		return cmp.Or(plain, string(decoded))
	}
	return chartrepo.TLS{CA: read("ca.crt"), Certificate: read("tls.crt"), Key: read("tls.key")}
}

func withoutMissingValues(helmRelease *unstructured.Unstructured, found references) *unstructured.Unstructured {
	trimmed := helmRelease.DeepCopy()
	if refs, hasRefs, _ := unstructured.NestedSlice(trimmed.Object, "spec", "valuesFrom"); hasRefs {
		var readable []any
		for i, id := range render.References(trimmed)[:len(refs)] {
			if found[id] != nil {
				readable = append(readable, refs[i])
			}
		}
		_ = unstructured.SetNestedSlice(trimmed.Object, readable, "spec", "valuesFrom") // spec is a map: it was just read.
	}
	return trimmed
}
