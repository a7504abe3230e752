package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	helmrelease "helm.sh/helm/v4/pkg/release/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// HelmReleaseSpec has the fields of a HelmRelease that a render needs. Flux's own type does not serve here,
// because a manifest in Git may have a ${variable} where that type wants a duration.
type HelmReleaseSpec struct {
	// The names are decoded only so that a wrong type fails the render. [ReleaseOf] has their values.
	ReleaseName, TargetNamespace, StorageNamespace string

	Chart              struct{ Spec ChartSpec }
	Values             map[string]any
	ValuesFrom         []fluxmeta.ValuesReference
	CommonMetadata     helmv2.CommonMetadata
	PostRenderers      []struct{ Kustomize patches }
	PostRenderStrategy string
	Install, Upgrade   helmAction
	Test               struct{ Enable bool }
}

// ChartSpec is what is read of a HelmChart, or of the template for one in a HelmRelease.
type ChartSpec struct {
	Chart, Version, ReconcileStrategy string
	ValuesFiles                       []string
	IgnoreMissingValuesFiles          bool
}

// helmAction is what a HelmRelease's install and upgrade have in common.
type helmAction struct {
	DisableSchemaValidation, DisableHooks bool
	CRDs                                  string
	SkipCRDs                              bool
}

// skipsSchema reports whether the values are not validated. A render that is no upgrade may stand for either action, so either one can turn that off.
func (s HelmReleaseSpec) skipsSchema(isUpgrade bool) bool {
	return s.Upgrade.DisableSchemaValidation || !isUpgrade && s.Install.DisableSchemaValidation
}

// skipsCRDs reports whether neither an install nor an upgrade applies crds/.
func (s HelmReleaseSpec) skipsCRDs() bool {
	installSkips := s.Install.SkipCRDs || s.Install.CRDs == "Skip"
	return installSkips && cmp.Or(s.Upgrade.CRDs, "Skip") == "Skip"
}

// neverRuns reports whether an object is a hook that the HelmRelease has turned off, or one for an install that is past.
func (s HelmReleaseSpec) neverRuns(object *unstructured.Unstructured, isUpgrade bool) bool {
	events := object.GetAnnotations()[helmrelease.HookAnnotation]
	switch {
	case events == "":
		return false
	case events == "test" || events == "test-success":
		return !s.Test.Enable
	case isUpgrade:
		return s.Upgrade.DisableHooks || strings.Count(events, "-install") == strings.Count(events, ",")+1
	}
	return s.Install.DisableHooks && s.Upgrade.DisableHooks
}

// ReleaseOf returns the name and namespace that helm-controller gives a HelmRelease's release.
func ReleaseOf(helmRelease *unstructured.Unstructured) Release {
	target := flux.ReadManager(helmRelease).Target
	return Release{Name: target.Name, Namespace: target.Namespace}
}

// UseValuesFiles replaces a chart's default values with the merge of the files
// that the HelmRelease names, as source-controller does when it packages one.
func (s HelmReleaseSpec) UseValuesFiles(c *chart.Chart, read func(name string) ([]byte, error)) error {
	if len(s.Chart.Spec.ValuesFiles) == 0 {
		return nil
	}
	c.Values = map[string]any{}
	for _, name := range s.Chart.Spec.ValuesFiles {
		data, err := read(name)
		if errors.Is(err, fs.ErrNotExist) && s.Chart.Spec.IgnoreMissingValuesFiles {
			continue
		}
		var values map[string]any
		if err == nil {
			values, err = loader.LoadValues(bytes.NewReader(data))
		}
		if err != nil {
			return fmt.Errorf("values file %s: %w", name, err)
		}
		c.Values = loader.MergeMaps(c.Values, values)
	}
	return nil
}

// SecretValues returns what a HelmRelease takes from Secrets.
func SecretValues(ctx context.Context, helmRelease *unstructured.Unstructured, lookup Lookup) (*redact.Values, error) {
	spec, err := Spec[HelmReleaseSpec](helmRelease)
	if err != nil {
		return nil, err
	}
	secrets := &redact.Values{}
	for _, ref := range spec.ValuesFrom {
		if ref.Kind != "Secret" {
			continue
		}
		var secret corev1.Secret
		key := client.ObjectKey{Namespace: helmRelease.GetNamespace(), Name: ref.Name}
		if err := (lookupClient{lookup: lookup}).Get(ctx, key, &secret); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		data := secret.Data[ref.GetValuesKey()]
		if values, err := common.ReadValues(data); err == nil && ref.TargetPath == "" {
			secrets.AddLines(map[string]any(values))
		} else {
			secrets.AddLines(string(data))
			secrets.Add(strings.Trim(string(data), `"'`)) // Flux drops the quotes that mark a string.
		}
	}
	return secrets, nil
}

// MergedValues merges valuesFrom and values. Its error may quote a Secret.
func (s HelmReleaseSpec) MergedValues(ctx context.Context, namespace string, lookup Lookup) (map[string]any, error) {
	return chartutil.ChartValuesFromReferences(ctx, logr.Discard(), lookupClient{lookup: lookup}, namespace, s.Values, s.ValuesFrom...)
}

// HelmRelease renders a chart as helm-controller would, short of adding its
// owner labels. The HelmRelease names the release, and release.Values are laid
// over its own.
func (r *Renderer) HelmRelease(ctx context.Context, helmRelease *unstructured.Unstructured, c *chart.Chart, lookup Lookup, release Release) (Output, error) {
	spec, err := Spec[HelmReleaseSpec](helmRelease)
	if err != nil {
		return Output{}, err
	}
	secrets, err := SecretValues(ctx, helmRelease, lookup)
	if err != nil {
		return Output{}, err
	}
	values, err := spec.MergedValues(ctx, helmRelease.GetNamespace(), lookup)
	if err != nil {
		return Output{}, withoutSecrets(err, secrets)
	}
	named := ReleaseOf(helmRelease)
	release.Name, release.Namespace, release.Values = named.Name, named.Namespace, loader.MergeMaps(values, release.Values)

	output, err := r.chart(ctx, chartJob{Chart: pack(c), Release: release, HelmRelease: helmRelease})
	output.Secrets.Merge(secrets)
	return output, withoutSecrets(err, secrets)
}
