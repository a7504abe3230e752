package kube

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// operation is a part of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// patchDespiteStatus returns a JSON patch from one version of a workload to an edited one. The patch fails if
// anything but the workload's status has changed meanwhile. It is nil for an edit or a kind that needs the resourceVersion.
//
// Kubernetes answers each write of a Deployment's annotations with a write of its status. From afar, the
// resourceVersion of the last answer is therefore always out of date, and each write would take three round trips.
func patchDespiteStatus(obj, edited *unstructured.Unstructured) ([]byte, error) {
	if !kinds.Of(obj.GroupVersionKind().GroupKind()).IsWorkload() || obj.GroupVersionKind().Group != "apps" || obj.GetGeneration() == 0 {
		return nil, nil
	}
	before, _ := obj.Object["metadata"].(map[string]any)
	after, _ := edited.Object["metadata"].(map[string]any)

	// The generation stands for the spec. A test for null passes where the field is missing.
	var patch []operation
	for _, field := range []string{"uid", "generation", "labels", "annotations", "ownerReferences", "finalizers", "deletionTimestamp"} {
		patch = append(patch, operation{"test", "/metadata/" + field, before[field]})
	}
	// An apply can take over a field without changing it. The API server sorts the entries of applies first.
	entries, _ := before["managedFields"].([]any)
	for i, entry := range obj.GetManagedFields() {
		path := fmt.Sprint("/metadata/managedFields/", i)
		if entry.Operation != metav1.ManagedFieldsOperationApply {
			patch = append(patch, operation{"test", path + "/operation", entry.Operation})
			break
		}
		if i == len(entries)-1 {
			return nil, nil // No test could show that no entry follows.
		}
		patch = append(patch, operation{"test", path, entries[i]})
	}

	// rest is the edited object without the changes that the patch has.
	rest, restOfMetadata := maps.Clone(edited.Object), maps.Clone(after)
	rest["metadata"] = restOfMetadata
	move := func(path, field string, from, to map[string]any) {
		if !reflect.DeepEqual(from[field], to[field]) {
			patch = append(patch, operation{"add", path + field, to[field]})
		}
		if to[field] = from[field]; from[field] == nil {
			delete(to, field)
		}
	}
	move("/metadata/", "labels", before, restOfMetadata)
	move("/metadata/", "annotations", before, restOfMetadata)
	move("/", "spec", obj.Object, rest)
	if len(entries) == 0 || !reflect.DeepEqual(obj.Object, rest) {
		return nil, nil
	}
	return json.Marshal(patch)
}
