package offline

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"helm.sh/helm/v4/pkg/chart/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// capabilities are what charts are told of the cluster.
type capabilities struct {
	kubeVersion common.KubeVersion
	// givenVersion is nil if the version is only Helm's default, by which nothing is refused.
	givenVersion *version.Version
	// builtIn are the APIs that a cluster serves by default, and given the user's.
	builtIn, given []string
}

func newCapabilities(kubeVersion string, apis []string) (capabilities, error) {
	c := capabilities{kubeVersion: common.DefaultCapabilities.KubeVersion, given: apis}
	if kubeVersion != "" {
		parsed, err := common.ParseKubeVersion(kubeVersion)
		if err == nil {
			c.givenVersion, err = version.ParseGeneric(kubeVersion)
		}
		if err != nil {
			return c, fmt.Errorf("--kube-version %q is not a version such as 1.34.2", kubeVersion)
		}
		c.kubeVersion = *parsed
	}
	c.builtIn = []string{
		"apiextensions.k8s.io/v1", "apiextensions.k8s.io/v1/CustomResourceDefinition", "apiregistration.k8s.io/v1", "apiregistration.k8s.io/v1/APIService",
	}
	for kind := range scheme.Scheme.AllKnownTypes() {
		isStable := !strings.Contains(kind.Version, "alpha") && !strings.Contains(kind.Version, "beta") && kind.Version != runtime.APIVersionInternal
		object, _ := scheme.Scheme.New(kind)
		if _, isResource := object.(metav1.Object); isStable && isResource {
			c.builtIn = append(c.builtIn, kind.GroupVersion().String(), path.Join(kind.GroupVersion().String(), kind.Kind))
		}
	}
	c.builtIn = slices.Compact(slices.Sorted(slices.Values(c.builtIn)))
	return c, nil
}

// withAPIs returns a release in a cluster that also serves some custom APIs.
func (c capabilities) withAPIs(custom []string) render.Release {
	told := common.DefaultCapabilities.Copy()
	told.KubeVersion, told.APIVersions = c.kubeVersion, slices.Concat(c.builtIn, c.given, custom)
	return render.Release{Capabilities: told, ChecksKubeVersion: c.givenVersion != nil}
}

// asHelmTemplate returns a release with the APIs of `helm template`, which has beta versions and no kinds.
func (c capabilities) asHelmTemplate() render.Release {
	release := c.withAPIs(nil)
	release.Capabilities.APIVersions = slices.Concat(common.DefaultCapabilities.APIVersions, c.given)
	return release
}

// mayAskForAPIs reports whether a chart may render differently with other APIs. It is false only if
// all templates of the chart and of its dependencies are in the tree, and none mentions Capabilities.
func (r *recipe) mayAskForAPIs() bool {
	isPackaged := func(file string) bool { return strings.HasSuffix(file, ".tgz") }
	return r.inputs == nil || r.inputs.Mention("Capabilities", "repository:") || slices.ContainsFunc(r.inputs.Paths, isPackaged)
}

// apisOf returns the APIs that the CRDs in the tree give a cluster, sorted. It leaves out the CRDs of a remote chart, which would have
// to be fetched for every change. It also leaves out a CRD that a chart's templates may render only while that API is missing.
func (v *view) apisOf(cluster string) []string {
	if apis, isKnown := v.state.apis[cluster]; isKnown {
		return apis
	}
	var apis []string
	for k, claims := range v.state.claims {
		if k.GroupKind() != objmeta.CRDKind() || k.Cluster != cluster {
			continue
		}
		for _, crd := range claims {
			if crd.node.Kind != flux.HelmRelease || crd.node.rendering.isLocal && (crd.IsOutsideRelease || !crd.node.rendering.asksForAPIs) {
				apis = append(apis, servedBy(crd.Content)...)
			}
		}
	}
	for k, object := range v.inCluster {
		if k.GroupKind() == objmeta.CRDKind() && cluster == "" {
			apis = append(apis, servedBy(object)...)
		}
	}
	v.state.apis[cluster] = slices.Compact(slices.Sorted(slices.Values(apis)))
	return v.state.apis[cluster]
}

func servedBy(crd *unstructured.Unstructured) (apis []string) {
	kind := validate.DefinedKind(crd)
	for _, name := range validate.ServedVersions(crd) {
		apis = append(apis, kind.Group+"/"+name, kind.Group+"/"+name+"/"+kind.Kind)
	}
	return apis
}
