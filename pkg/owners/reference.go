package owners

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// referenceClaims returns the owners that an object points to: its controller,
// and the source of an ExternalArtifact. A reference that a marked owner wrote
// is part of that owner's manifest, and no claim of its own.
func (ts Tools) referenceClaims(v view, marked []Claim) []Claim {
	var claims []Claim
	if ref := metav1.GetControllerOfNoCopy(v); ref != nil {
		claims = append(claims, Claim{
			Owner:         objmeta.Ref{Kind: ref.Kind, Namespace: v.id.Namespace, Name: ref.Name},
			APIVersion:    ref.APIVersion,
			UID:           ref.UID,
			Marks:         []string{"ownerReference"},
			FieldManagers: objmeta.ReferenceWriters(v.entries, ref),
		})
	}
	source, hasSource := artifactSource(v)
	isController := len(claims) > 0 && claims[0].Owner == source.Owner
	if hasSource && !isController {
		claims = append(claims, source)
	}
	return slices.DeleteFunc(claims, func(reference Claim) bool {
		return slices.ContainsFunc(marked, func(c Claim) bool {
			wroteIt := slices.ContainsFunc(c.FieldManagers, func(m string) bool { return slices.Contains(reference.FieldManagers, m) })
			isPartOfIt := wroteIt || c.Owner == reference.Owner
			return !c.IsCopied && isPartOfIt
		})
	})
}

func artifactSource(v view) (Claim, bool) {
	obj, hasSpec := v.Object.(*unstructured.Unstructured)
	if !hasSpec || v.id.GroupKind() != flux.ExternalArtifactKind() {
		return Claim{}, false
	}
	ref, _, _ := unstructured.NestedStringMap(obj.Object, "spec", "sourceRef")
	if ref["namespace"] == "" && ref != nil {
		ref["namespace"] = v.id.Namespace
	}
	return Claim{
		Owner:         objmeta.Ref{Kind: ref["kind"], Namespace: ref["namespace"], Name: ref["name"]},
		APIVersion:    ref["apiVersion"],
		Marks:         []string{"spec.sourceRef"},
		FieldManagers: objmeta.FieldManagersOf(v.entries, "f:spec", "f:sourceRef"),
	}, ref["kind"] != "" && ref["name"] != ""
}
