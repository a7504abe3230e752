package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func (v *view) planRemoteChart(_ context.Context, n *node, spec render.HelmReleaseSpec, source key) (chartLoader, error) {
	from, _, err := v.source(n, source)
	mapped := v.sources.of(source, from.URL)
	switch {
	case err != nil:
		return nil, err
	case mapped.dir != "":
		n.dependOn(from.Ref)
		spec.Chart.Spec.ReconcileStrategy = "Revision"
		return v.planChartIn(n, spec, v.side.plain(mapped.in(v.side)))
	case from.URL == "" && mapped.url == "":
		return nil, skipped(fmt.Sprintf("%s is not in this tree. To see its charts, add %s", source, toMap(source, "URL")))
	}
	ref := chartrepo.Ref{Repository: from.URL, Name: spec.Chart.Spec.Chart, Version: spec.Chart.Spec.Version, PlainHTTP: from.Insecure}
	if source.Kind == "OCIRepository" {
		ref.IsArtifact, ref.IsRange = true, from.Ref.Digest == "" && from.Ref.Semver != ""
		ref.Version, ref.Filter = cmp.Or(from.Ref.Digest, from.Ref.Semver, from.Ref.Tag, "latest"), from.Ref.SemverFilter
		ref.Layer = from.LayerSelector.MediaType
	}
	n.dependOn(ref)
	if name := from.CertSecretRef.Name; name != "" {
		data := render.SecretData(v.readable(n, objmeta.ID{Kind: "Secret", Namespace: source.Namespace, Name: name}))
		ref.TLS = chartrepo.TLS{CA: data["ca.crt"], Certificate: data["tls.crt"], Key: data["tls.key"]}
	}
	// A pull request can change a source's URL, and must not have the password sent there.
	if secret := v.inCluster[key{ID: objmeta.ID{Kind: "Secret", Namespace: source.Namespace, Name: from.SecretRef.Name}}]; secret != nil && v.hadHost(source, from.URL) {
		data := render.SecretData(secret)
		ref.Login = chartrepo.Login{Username: data["username"], Password: data["password"], DockerConfig: data[corev1.DockerConfigJsonKey]}
	}
	if mapped.url != "" && !isURL(mapped.source) {
		ref = ref.At(mapped.url)
	}
	if strings.Contains(ref.String(), "${") {
		return nil, skipped(fmt.Sprintf("its chart %s has a variable without a value: give that with --supply", ref))
	}
	return func(ctx context.Context) (*chart.Chart, error) {
		loaded, err := v.Charts.Fetch(ctx, ref)
		if err != nil {
			if _, isUnreachable := errors.AsType[*chartrepo.UnreachableError](err); isUnreachable {
				err = fmt.Errorf("%w. To use a mirror, add %s", err, toMap(source, "URL"))
			}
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

// hadHost reports whether a source, or another, named the same scheme and host before the change.
func (v *view) hadHost(source key, url string) bool {
	namesHost := func(object *unstructured.Unstructured) bool {
		earlier, _, _ := unstructured.NestedString(object.Object, "spec", "url")
		return originOf(earlier) == originOf(url)
	}
	if earlier := v.before.find(source); earlier != nil {
		return namesHost(earlier)
	}
	for k, claims := range v.before.state.claims {
		if k.Group == verdict.SourceGroup && namesHost(claims[0].Content) {
			return true
		}
	}
	return false
}
