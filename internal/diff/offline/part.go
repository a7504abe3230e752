package offline

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
)

// planPart is for a chart, a kustomize directory or a manifest that is rendered as it stands.
func (v *view) planPart(n *node) error {
	path, files := v.side.Abs(n.Name), v.side.files
	switch {
	case v.reader.IsChart(path):
		n.read(files, files.Chart(path))
		var values map[string]any
		if file := v.scope.valuesFiles[v.side]; file != "" {
			var err error
			if values, err = render.ReadValues(v.reader.Locate(file)); err != nil {
				return err
			}
		}
		n.dependOn(values)
		n.isPartial = v.scope.standsIn
		n.render = func(ctx context.Context) (output, error) { return v.renderChart(ctx, path, n.inputs.Hidden, values) }
	case v.reader.IsDir(path):
		n.read(files, files.Build(path))
		n.render = func(ctx context.Context) (output, error) {
			checkout := render.Checkout{Root: v.side.Root, Dir: path, Hidden: n.inputs.Hidden, Digest: n.inputs.Digest}
			return v.buildAroundBases(n, checkout, func(checkout render.Checkout) (out render.Output, err error) {
				out.Objects, err = v.Renderer.Directory(ctx, checkout)
				return out, err
			})
		}
	default:
		n.read(files, files.File(path))
		n.render = func(context.Context) (out output, err error) {
			out.Objects, err = v.readManifest(path)
			return out, err
		}
	}
	return nil
}

func (v *view) renderChart(ctx context.Context, path string, hidden []string, values map[string]any) (output, error) {
	chart, err := v.Charts.LoadAsHelm(ctx, path, hidden...)
	if err != nil {
		return output{}, unlessUnreachable(err)
	}
	release := v.capabilities.asHelmTemplate()
	release.Name, release.Namespace, release.Values, release.InCluster = v.ReleaseName, v.Namespace, values, v.supplied
	release.StandsIn = v.scope.standsIn
	rendered, err := v.Renderer.Chart(ctx, chart, release)
	out := output{Output: rendered, chartVersion: chart.Metadata.Version, unknowns: rendered.Lookups}
	if release.StandsIn {
		out.notes = []string{"it is rendered with stand-ins for the values that it requires. " + toGiveValues(v.scope.dir)}
	}
	return out, unlessForLackOf(rendered.Lookups, err)
}

func (v *view) readManifest(path string) ([]*unstructured.Unstructured, error) {
	if !fileset.Within(v.side.Root, v.reader.Resolved(path)) {
		return nil, fmt.Errorf("%s links to a file outside the repository", path)
	}
	data, err := fileset.ReadText(path)
	if err != nil {
		return nil, err
	}
	objects, err := render.Decode(path, data)
	return layout.WithoutOtherTools(objects), err
}
