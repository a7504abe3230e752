package compare

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// LeftByFormerManagers returns the fields that wanted lacks, and that another tool set when it deployed the object. That tool's
// field manager still owns them, so no apply by fieldManager removes them. The tool's own marks and the server's defaults do not count.
func LeftByFormerManagers(wanted, live *unstructured.Unstructured, fieldManager string) []Difference {
	isFormer := func(m manager) bool { return m.Manager != fieldManager && deploys(*m.Writer) }
	if !slices.ContainsFunc(rootOf(live).managers, isFormer) || owners.IsShared(live) {
		return nil
	}
	// Without the manager's own entry, a field that it still shares with the other tool shows as that tool's.
	var others []any
	for _, entry := range managedFields(live) {
		if entry["manager"] != fieldManager {
			others = append(others, entry)
		}
	}
	metadata, _ := live.Object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	released := &unstructured.Unstructured{Object: maps.Clone(live.Object)}
	metadata["managedFields"], released.Object["metadata"] = others, metadata
	return slices.DeleteFunc(Local(wanted, released, Options{FieldManager: fieldManager}), func(d Difference) bool {
		return !d.Foreign || d.Doubtful || !deploys(d.Writer) || isMark(d, live)
	})
}

// deploys reports whether a writer has written a manifest. Helm may do so client-side. For the other tools an update is upkeep.
func deploys(writer Writer) bool {
	isApply := writer.Applied && slices.Contains([]string{"kustomize-controller", "flux-operator", "argocd-controller"}, writer.Manager)
	return writer.Subresource == "" && (flux.IsHelm(writer.Manager) || isApply)
}

func isMark(d Difference, live *unstructured.Unstructured) bool {
	key, isMetadata := strings.CutPrefix(d.Pointer, "/metadata/labels/")
	if !isMetadata {
		key, isMetadata = strings.CutPrefix(d.Pointer, "/metadata/annotations/")
	}
	if !isMetadata {
		return false
	}
	key = strings.ReplaceAll(key, "~1", "/")
	isFromCreateNamespace := key == "name" && objmeta.IDOf(live).IsNamespace()
	if isFromCreateNamespace || key == "app.kubernetes.io/managed-by" || key == "helm.sh/chart" {
		return true
	}
	return slices.ContainsFunc(owners.BuiltinTools(), func(tool owners.Tool) bool {
		return slices.ContainsFunc(tool.Marks(), func(mark objmeta.Key) bool { return mark.Label == key || mark.Annotation == key })
	})
}
