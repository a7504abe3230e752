package flux

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Data is what the deletion of an object loses, and no reconcile brings back. It completes "deleted, with …".
type Data string

// The kinds of data.
const (
	NoData Data = ""
	// OwnData is that of a volume claim or a volume.
	OwnData Data = "its data"
	// CustomResources go with their CRD.
	CustomResources Data = "every object of its kind"
	// Contents go with their Namespace.
	Contents Data = "all that is in it"
	// OwnedClaims go with their owner, by the garbage collector.
	OwnedClaims Data = "its volume claims"
)

// DataIn says what would be lost with an object in a cluster. claims are the volume claims that would go with it:
// those in a Namespace, or those that the object owns at any depth. Leave out the claims that are not data themselves.
func DataIn(obj objmeta.Object, claims []objmeta.ID) Data {
	switch id := objmeta.IDOf(obj); {
	case id.GroupKind() == objmeta.CRDKind():
		return CustomResources
	case id.IsVolumeClaim() && IsScratch(obj):
		return NoData
	case IsDataItself(id):
		return OwnData
	case len(claims) == 0:
		return NoData
	case id.IsNamespace():
		return Contents
	}
	return OwnedClaims
}

// LikelyDataIn is [DataIn] for a manifest, where no cluster shows the volume claims.
// It takes a Namespace to have some, and so a kind that is known to own them.
func LikelyDataIn(id objmeta.ID, manifest *unstructured.Unstructured) Data {
	var claims []objmeta.ID
	if id.IsNamespace() || kinds.Of(id.GroupKind()).OwnsClaims && !retainsClaims(id, manifest) {
		claims = []objmeta.ID{{Kind: "PersistentVolumeClaim", Namespace: id.Home()}}
	}
	return DataIn(manifest, claims)
}

// retainsClaims is true for a StatefulSet whose claims outlive it, as they do by default.
func retainsClaims(id objmeta.ID, manifest *unstructured.Unstructured) bool {
	policy, _, _ := unstructured.NestedString(manifest.Object, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	templates, _, _ := unstructured.NestedSlice(manifest.Object, "spec", "volumeClaimTemplates")
	return id.Kind == "StatefulSet" && (policy != "Delete" || len(templates) == 0)
}

// MayBeData reports whether [LikelyDataIn] can find data in an object of some kind.
func MayBeData(id objmeta.ID) bool {
	kind := kinds.Of(id.GroupKind())
	return kind.StoresData || kind.OwnsClaims
}

// IsDataItself reports whether the volume claims around an object have no bearing on [DataIn].
func IsDataItself(id objmeta.ID) bool {
	return kinds.Of(id.GroupKind()).StoresData && !id.IsNamespace()
}

// IsScratch reports whether only Pods own a volume claim. Such a claim is meant to last no longer than they do.
func IsScratch(claim metav1.Object) bool {
	references := claim.GetOwnerReferences()
	isNoPod := func(ref metav1.OwnerReference) bool { return ref.APIVersion != "v1" || ref.Kind != "Pod" }
	return len(references) > 0 && !slices.ContainsFunc(references, isNoPod)
}
