package owners

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	helmNameKey      = "meta.helm.sh/release-name"
	helmNamespaceKey = "meta.helm.sh/release-namespace"
)

// helm is the CLI. Under a HelmRelease, Fleet or Terraform the same marks are
// held by that tool's field manager, so they make no second owner.
func helm() Tool {
	return Tool{
		Kind:          Helm,
		FieldManagers: []string{"helm"},
		Name:          Key{Annotation: helmNameKey},
		Namespace:     Key{Annotation: helmNamespaceKey},
	}
}

// ReleaseOf returns the Helm release that an object is marked with, whichever
// tool drives Helm. Its name is empty if there is none.
func ReleaseOf(obj metav1.Object) Ref {
	annotations := obj.GetAnnotations()
	return Ref{Kind: Helm, Namespace: annotations[helmNamespaceKey], Name: annotations[helmNameKey]}
}
