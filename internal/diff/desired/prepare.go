package desired

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/fluxcd/pkg/ssa/normalize"
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func fingerprint(inputs ...any) string {
	encoded, _ := json.Marshal(inputs) // They were decoded from JSON.
	return fmt.Sprintf("%x", sha256.Sum256(encoded))
}

// specOf returns a manager's spec without the switch that a hold flips.
func specOf(manager *unstructured.Unstructured) map[string]any {
	if manager == nil {
		return nil
	}
	spec, _, _ := unstructured.NestedMap(manager.Object, "spec")
	delete(spec, "suspend")
	return spec
}

// prepare puts rendered objects into the form in which Flux applies them.
// namespace is for those that need one and name none.
func (l *Loader) prepare(m *Manager, output render.Output, namespace, fingerprint string) (*State, error) {
	state := &State{Fingerprint: fingerprint, Secrets: cmp.Or(output.Secrets, &redact.Values{}), Undefined: output.Undefined}
	for _, object := range output.Objects {
		kind, err := l.cluster.Mapping(object.GroupVersionKind())
		switch {
		case meta.IsNoMatchError(err):
			state.Fingerprint = "" // Its CRD may arrive before the next pass.
		case err != nil:
			return nil, err
		case kind.Scope.Name() == meta.RESTScopeNameRoot:
			object.SetNamespace("")
		default:
			object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
		}
		state.Objects = append(state.Objects, &Object{ID: objmeta.IDOf(object), Kind: kind, Wanted: object, Encrypted: render.Encrypted(object)})
	}
	if err := normalize.UnstructuredList(output.Objects); err != nil {
		return nil, err
	}
	for _, object := range output.Objects {
		ssautil.RemoveCABundleFromCRD(object)
		defaultTargetPorts(object)
	}
	var err error
	state.ignore, err = ignoreRules(m.Resource)
	return state, err
}

// defaultTargetPorts does what the server does with the zero that normalising
// leaves in a Service, which would otherwise cost every Service a dry-run.
func defaultTargetPorts(object *unstructured.Unstructured) {
	if object.GetKind() != "Service" || object.GetAPIVersion() != "v1" {
		return
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ports")
	ports, _ := value.([]any)
	for _, entry := range ports {
		if port, _ := entry.(map[string]any); port["targetPort"] == int64(0) {
			port["targetPort"] = port["port"]
		}
	}
}

// Listed returns the objects of an inventory, without content.
func (l *Loader) Listed(inventory flux.Inventory) ([]*Object, error) {
	var objects []*Object
	for id := range inventory.All() {
		kind, err := l.cluster.Mapping(id.GroupKind().WithVersion(""))
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		objects = append(objects, &Object{ID: id, Kind: kind})
	}
	return objects, inventory.Damage()
}
