package guard

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IsUnguarded reports whether the webhook configuration leaves a namespace out, so that the control plane and fluxguard itself can always be repaired.
func IsUnguarded(namespace string) bool {
	return namespace == metav1.NamespaceSystem || namespace == "fluxguard-system"
}
