package render

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// Release says how a chart is installed.
type Release struct {
	Name, Namespace string
	Values          map[string]any
	// Capabilities default to those of `helm template`.
	Capabilities *common.Capabilities
	// ChecksKubeVersion refuses a chart that does not support the version in Capabilities.
	ChecksKubeVersion bool
	// Upgrade renders the manifest of an upgrade. WithHooks adds the hooks that an upgraded release runs, and crds/.
	Upgrade, WithHooks bool
	// Previous is the revision that an upgrade starts from.
	Previous int
	// Random lets the chart generate its values, in place of fixed placeholders.
	Random bool
	// InCluster are the objects that the chart's lookup finds.
	InCluster []*unstructured.Unstructured
	// HasVariables is true if a ${NAME} in the values stands for one that is not known, and LacksValues if some are left out.
	// The chart's schema is then not held against those values.
	HasVariables, LacksValues bool
	// StandsIn gives the chart a ${NAME} for each value that it requires and lacks.
	StandsIn bool
}

// ReadValues reads Helm values files; later ones win.
func ReadValues(files ...string) (map[string]any, error) {
	merged := map[string]any{}
	for _, file := range files {
		data, err := fileset.ReadText(file)
		if err != nil {
			return nil, err
		}
		values, err := loader.LoadValues(bytes.NewReader(data))
		if err != nil {
			return nil, cmp.Or(syntaxError(file, data), fmt.Errorf("%s: %w", file, err))
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

// Chart renders a chart without a cluster, like `helm template --include-crds`.
func (r *Renderer) Chart(ctx context.Context, c *chart.Chart, release Release) (Output, error) {
	if release.StandsIn {
		return r.chartWithStandIns(ctx, pack(c), release)
	}
	return r.chart(ctx, chartJob{Chart: pack(c), Release: release})
}

func (r *Renderer) chart(ctx context.Context, render chartJob) (Output, error) {
	render.Key = r.key
	secrets := &redact.Values{}
	if !render.Chart.mentions("lookup") {
		render.Release.InCluster = nil
	}
	for _, object := range render.Release.InCluster {
		addSecret(secrets, object)
	}
	done, err := r.workers.Do(ctx, job{Chart: &render}, r.TimeLimit)
	return Output{Objects: done.Objects, ChartCRDs: done.ChartCRDs, Lookups: done.Lookups, LacksSchema: done.LacksSchema, Secrets: secrets}, withoutSecrets(err, secrets)
}

// chartJob is a render of a chart. HelmRelease is nil for a plain release.
type chartJob struct {
	Chart       packedChart
	Release     Release
	HelmRelease *unstructured.Unstructured
	Key         string
}

// packedChart is a chart with its dependencies, which the chart keeps in an unexported field.
type packedChart struct {
	Chart        *chart.Chart
	Dependencies []packedChart
}

func pack(c *chart.Chart) packedChart {
	packed := packedChart{Chart: c}
	for _, dependency := range c.Dependencies() {
		packed.Dependencies = append(packed.Dependencies, pack(dependency))
	}
	return packed
}

func (p packedChart) mentions(word string) bool {
	return slices.ContainsFunc(p.Chart.Templates, func(file *common.File) bool { return bytes.Contains(file.Data, []byte(word)) }) ||
		slices.ContainsFunc(p.Dependencies, func(dependency packedChart) bool { return dependency.mentions(word) })
}

// announceFunc is called by each template as it starts. Helm has no other way to tell which one never ends.
const announceFunc = "_at"

func (p packedChart) unpack() *chart.Chart {
	for _, file := range p.Chart.Templates {
		file.Data = fmt.Appendf(nil, "{{%s %q}}%s", announceFunc, path.Join(p.Chart.Name(), file.Name), file.Data)
	}
	for _, dependency := range p.Dependencies {
		p.Chart.AddDependency(dependency.unpack())
	}
	return p.Chart
}

func (j chartJob) run(ctx context.Context, at func(file string)) (result, error) {
	var spec HelmReleaseSpec
	var err error
	if j.HelmRelease != nil {
		if spec, err = Spec[HelmReleaseSpec](j.HelmRelease); err != nil {
			return result{}, err
		}
	}
	c := j.Chart.unpack()
	cluster := &lookups{objects: j.Release.InCluster, missed: sets.New[string]()}
	var done result
	values, err := j.renderValues(c, spec.skipsSchema(j.Release.Upgrade), &done)
	if err != nil {
		return done, fmt.Errorf("chart %s: %w", c.Name(), err)
	}
	objects, err := j.runTemplates(ctx, c, values, template.FuncMap{
		announceFunc: func(file string) string { at(file); return "" }, "lookup": cluster.lookup, "deepCopy": deepCopy, "mustDeepCopy": deepCopy,
	})
	if err == nil && j.HelmRelease != nil {
		at("postRenderers")
		objects, err = spec.postRender(objects)
		objects = slices.DeleteFunc(objects, func(o *unstructured.Unstructured) bool { return spec.neverRuns(o, j.Release.Upgrade) })
	}
	done.Objects, done.Lookups = objects, sets.List(cluster.missed)
	switch {
	case err != nil:
		return done, err
	case j.Release.Upgrade && !j.Release.WithHooks:
		done.Objects = slices.DeleteFunc(objects, flux.IsHook)
		return done, nil
	case spec.skipsCRDs():
		return done, nil
	}
	files := map[string]string{}
	for _, crd := range c.CRDObjects() {
		files[crd.Filename] = string(crd.File.Data)
	}
	crds, err := decodeFiles(files)
	done.Objects, done.ChartCRDs = slices.Concat(objects, crds), len(crds)
	return done, err
}

// renderValues checks a chart against its release, and returns what its templates see. It notes in done a schema that cannot be read.
func (j chartJob) renderValues(c *chart.Chart, skipsSchema bool, done *result) (common.Values, error) {
	release := j.Release
	if supported := c.Metadata.KubeVersion; release.ChecksKubeVersion && supported != "" {
		if version := release.Capabilities.KubeVersion.String(); !chartutil.IsCompatibleRange(supported, version) {
			return nil, fmt.Errorf("it needs Kubernetes %s, and not %s", supported, version)
		}
	}
	if err := chartutil.ProcessDependencies(c, release.Values); err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{
		Name: release.Name, Namespace: release.Namespace, Revision: release.Previous + 1, IsInstall: !release.Upgrade, IsUpgrade: release.Upgrade,
	}
	values, err := commonutil.ToRenderValuesWithSchemaValidation(c, release.Values, options, release.Capabilities, skipsSchema)
	done.LacksSchema = isUnreadableSchema(err)
	if done.LacksSchema || err != nil && release.excuses(err) {
		return commonutil.ToRenderValuesWithSchemaValidation(c, release.Values, options, release.Capabilities, true)
	}
	return values, err
}

func (j chartJob) runTemplates(ctx context.Context, c *chart.Chart, values common.Values, funcs template.FuncMap) ([]*unstructured.Unstructured, error) {
	templates := engine.Engine{CustomTemplateFuncs: funcs}
	if !j.Release.Random {
		maps.Copy(templates.CustomTemplateFuncs, repeatableFuncs(j.Key))
	}
	if j.Release.StandsIn {
		templates.CustomTemplateFuncs["required"] = orStandIn
	}
	files, err := templates.RenderWithContext(ctx, c, values)
	if err != nil {
		return nil, err
	}
	return decodeFiles(files)
}

func decodeFiles(files map[string]string) (objects []*unstructured.Unstructured, err error) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) == "NOTES.txt" {
			continue
		}
		found, err := Decode(name+" (rendered)", []byte(files[name]))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}
