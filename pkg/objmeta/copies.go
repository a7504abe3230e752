package objmeta

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

// Copied reports whether a key came down from another object: as a Service's
// labels do to its Endpoints, a Deployment's to the Service that exposes it, and
// an ExternalSecret's to its Secret. The key was then written by the object's
// controller alone, or by a writer that is known to copy without owning.
func (k Key) Copied(obj metav1.Object) bool {
	entries := EntriesOf(obj)
	writers := FieldManagersOf(entries, k.Path()...)
	if len(writers) != 1 || writers[0] == v1alpha1.FieldManager {
		return false
	}
	switch writer := writers[0]; {
	case writer == "kube-controller-manager", writer == "kubectl-expose":
		return true
	case strings.HasPrefix(writer, "externalsecrets.external-secrets.io/"):
		return true
	}
	controller := metav1.GetControllerOfNoCopy(obj)
	return controller != nil && slices.Contains(ReferenceWriters(entries, controller), writers[0])
}

// ReferenceWriters returns the field managers that have written one of the ownerReferences.
func ReferenceWriters(entries []Entry, ref *metav1.OwnerReference) []string {
	return FieldManagersOf(entries, "f:metadata", "f:ownerReferences", fmt.Sprintf(`k:{"uid":%q}`, ref.UID))
}
