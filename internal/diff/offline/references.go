package offline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// references are the readable ConfigMaps and Secrets that a manager takes variables or values from.
type references map[objmeta.ID]*unstructured.Unstructured

// referencesOf finds the ConfigMaps and Secrets that a manager refers to, and makes them a part of its recipe.
// consequence ends the note about one that is missing.
func (v *view) referencesOf(n *node, manager *unstructured.Unstructured, consequence string) references {
	found := references{}
	for _, id := range render.References(manager) {
		if found[id] = v.readable(n, id); found[id] == nil {
			n.lacks = append(n.lacks, id.String())
			n.notes = append(n.notes, fmt.Sprintf("%s is encrypted or not in the tree, so %s. To add it: diff: {supply: [FILE]}", id, consequence))
		}
	}
	return found
}

// readable returns a ConfigMap or Secret, or nil. A supplied one stands in for one that is encrypted.
func (v *view) readable(n *node, id objmeta.ID) *unstructured.Unstructured {
	k := key{Cluster: n.Cluster, ID: id}
	object := v.find(k)
	if object != nil && object.GetAnnotations()[render.CopyFromKey] != "" && v.inCluster[k] == nil {
		k.Namespace, k.Name, _ = strings.Cut(object.GetAnnotations()[render.CopyFromKey], "/")
		object = v.find(k)
	}
	if object == nil {
		n.missing = append(n.missing, id)
		return nil
	}
	n.dependOn(object.Object["data"], object.Object["stringData"], object.Object["binaryData"])
	if render.Encrypted(object) {
		return v.inCluster[k]
	}
	return object
}

// lookup is a render.Lookup that returns an empty object for a missing one. It may well exist in the cluster, and a note says so.
func (r references) lookup(_ context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	if object := r[objmeta.ID{Kind: kind, Namespace: namespace, Name: name}]; object != nil {
		return object, nil
	}
	return &unstructured.Unstructured{Object: map[string]any{}}, nil
}

func (r references) lacksAny(ids []objmeta.ID) bool {
	return slices.ContainsFunc(ids, func(id objmeta.ID) bool { return r[id] == nil })
}

// withStandIns returns a HelmRelease without the valuesFrom that cannot be read, and what the others refer to.
// A single value that is required gets a ${NAME} in its place, since a chart may demand it.
func withStandIns(helmRelease *unstructured.Unstructured, found references) (*unstructured.Unstructured, references) {
	trimmed, found := helmRelease.DeepCopy(), maps.Clone(found)
	refs, _, _ := unstructured.NestedSlice(trimmed.Object, "spec", "valuesFrom")
	var kept []any
	for i, id := range render.References(trimmed)[:len(refs)] {
		ref, _ := refs[i].(map[string]any)
		switch target, _ := ref["targetPath"].(string); {
		case found[id] != nil:
			kept = append(kept, ref)
		case target != "" && ref["optional"] != true:
			standIn := objmeta.ID{Kind: "ConfigMap", Namespace: id.Namespace, Name: fmt.Sprint("stand-in ", i)}
			found[standIn] = &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{"values.yaml": "${" + id.Name + "}"}}}
			kept = append(kept, map[string]any{"kind": standIn.Kind, "name": standIn.Name, "targetPath": target})
		}
	}
	if len(refs) > 0 {
		_ = unstructured.SetNestedSlice(trimmed.Object, kept, "spec", "valuesFrom") // spec is a map: it was just read.
	}
	return trimmed, found
}
