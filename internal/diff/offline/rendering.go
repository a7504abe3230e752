package offline

import (
	"cmp"
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// rendering is the result of a recipe. Both sides may share it, so nothing changes it once it is filled.
type rendering struct {
	fingerprint string
	output
	// objects have their IDs and paths, and no manager yet.
	objects []verdict.Object
	err     error
	// isLocal is true if its files are in the tree. asksForAPIs is true for a chart whose objects may depend on the CRDs.
	isLocal, asksForAPIs bool
}

func (r *rendering) fill(ctx context.Context, from recipe) {
	if r.err = from.stopped; r.err == nil && from.inputs != nil {
		r.err = from.tree.WriteOut(from.inputs)
	}
	if r.err == nil {
		r.output, r.err = from.render(ctx)
	}
	if r.err != nil {
		return
	}
	r.isLocal, r.asksForAPIs = from.inputs != nil, r.chartVersion != "" && from.mayAskForAPIs()
	for i, content := range r.Objects {
		id, isChartCRD := idOf(content, from.namespace), i >= len(r.Objects)-r.ChartCRDs
		r.objects = append(r.objects, verdict.Object{
			Key: key{ID: id}, Content: content, Path: changeset.PathOf(id),
			IsOutsideRelease: isChartCRD || r.chartVersion != "" && flux.IsHook(content),
		})
	}
}

// idOf returns an object's ID, with a default namespace if its kind has namespaces. No API server can be asked about that,
// so it goes by the built-in kinds, the table of kinds, and the naming convention for all others.
func idOf(object *unstructured.Unstructured, namespace string) objmeta.ID {
	id := objmeta.IDOf(object)
	id.Name = cmp.Or(id.Name, object.GetGenerateName())
	isBuiltIn := openapi.IsCertainlyClusterScoped(yaml.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: id.Kind})
	isOfClusterAPI := strings.HasSuffix(id.Group, "cluster.x-k8s.io") // There a cluster is what the object describes.
	isNamedSo := strings.HasPrefix(id.Kind, "Cluster") && id.Kind != "Cluster" && !isOfClusterAPI
	switch {
	case isBuiltIn || isNamedSo || kinds.Of(id.GroupKind()).ClusterScoped:
		id.Namespace = ""
	case !strings.HasSuffix(id.Kind, "Class"):
		id.Namespace = cmp.Or(id.Namespace, namespace)
	}
	return id
}
