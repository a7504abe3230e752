// Package transfer writes the keys that hand an object from one manager to another,
// for the plugin and the webhook alike.
package transfer

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Edit names an object's owner, and the old owners that are to leave it behind.
// The zero Ref calls a transfer off.
func Edit(to objmeta.Ref, previous []objmeta.Ref) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		var label string
		var from []string
		if to != (objmeta.Ref{}) {
			label = "true"
			for _, old := range slices.Concat(owners.OldOwnersOf(obj), previous) {
				if !old.Names(to) && !slices.Contains(from, old.String()) {
					from = append(from, old.String())
				}
			}
		}
		objmeta.SetLabel(obj, v1alpha1.TransferredLabel, label)
		objmeta.SetAnnotation(obj, v1alpha1.OwnerAnnotation, to.String())
		objmeta.SetAnnotation(obj, v1alpha1.TransferredFromAnnotation, strings.Join(from, ","))
		return nil
	}
}
