// Package transfer hands an object from one manager to another.
package transfer

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// ParseOwner reads KIND/NAMESPACE/NAME, with the kind spelled as kubectl takes it.
func ParseOwner(s string, tools owners.Tools) (owners.Ref, error) {
	ref, err := owners.ParseRef(s)
	if err != nil {
		return ref, fmt.Errorf("owner %w", err)
	}
	short := map[string]string{
		"ks": owners.Kustomization, "hr": owners.HelmRelease, "rset": owners.ResourceSet,
		"ag": owners.ArtifactGenerator, "app": owners.Application,
	}
	spelled, _, _ := strings.Cut(strings.ToLower(ref.Kind), ".")
	for _, tool := range tools {
		if kind := strings.ToLower(tool.Kind); spelled == kind || spelled == kind+"s" || short[spelled] == tool.Kind {
			ref.Kind = tool.Kind
			if needsNamespace := tool.Namespace != (owners.Key{}) || tool.Kind == owners.ArtifactGenerator; needsNamespace && ref.Namespace == "" {
				return ref, fmt.Errorf("owner %q is not KIND/NAMESPACE/NAME", s)
			}
		}
	}
	return ref, nil
}

// Edit names an object's owner, and the old owners that are to leave it behind.
// The zero Ref calls a transfer off.
func Edit(to owners.Ref, previous []owners.Ref) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		var label string
		var from []string
		if to != (owners.Ref{}) {
			label = "true"
			for _, old := range slices.Concat(owners.OldOwnersOf(obj), previous) {
				if !old.Names(to) && !slices.Contains(from, old.String()) {
					from = append(from, old.String())
				}
			}
		}
		kube.SetLabel(obj, v1alpha1.TransferredLabel, label)
		kube.SetAnnotation(obj, v1alpha1.OwnerAnnotation, to.String())
		kube.SetAnnotation(obj, v1alpha1.TransferredFromAnnotation, strings.Join(from, ","))
		return nil
	}
}
