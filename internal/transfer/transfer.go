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

// optOut is how an object tells a tool not to prune it.
type optOut struct {
	key   owners.Key
	value string
	kinds []string
	// blind is true of a tool that prunes without looking at marks.
	blind bool
}

func optOuts() []optOut {
	return []optOut{
		{key: owners.Key{Label: "kustomize.toolkit.fluxcd.io/prune"}, value: "disabled", kinds: []string{owners.Kustomization}},
		{key: owners.Key{Label: "fluxcd.controlplane.io/prune"}, value: "disabled", kinds: []string{owners.ResourceSet, owners.FluxInstance}},
		{key: owners.Key{Annotation: "helm.sh/resource-policy"}, value: "keep", kinds: []string{owners.Helm, owners.HelmRelease}, blind: true},
	}
}

func (o optOut) set(obj *unstructured.Unstructured, value string) {
	if o.key.Label != "" {
		kube.SetLabel(obj, o.key.Label, value)
	} else {
		kube.SetAnnotation(obj, o.key.Annotation, value)
	}
}

// Edit names an object's owner; the zero Ref calls a transfer off.
//
// An old owner of another tool keeps its marks, so its prune would match, and
// be refused, for ever. Edit sets that tool's own opt-out instead.
func Edit(to owners.Ref, previous []owners.Ref) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		kube.SetAnnotation(obj, v1alpha1.OwnerAnnotation, to.String())
		if kube.SetLabel(obj, v1alpha1.TransferredLabel, ""); to != (owners.Ref{}) {
			kube.SetLabel(obj, v1alpha1.TransferredLabel, "true")
		}
		for _, o := range optOuts() {
			holders := o.key.Holders(obj)
			needed := to != owners.Ref{} && (o.blind || !slices.Contains(o.kinds, to.Kind)) &&
				slices.ContainsFunc(previous, func(old owners.Ref) bool { return slices.Contains(o.kinds, old.Kind) })
			switch {
			case needed && len(holders) == 0:
				o.set(obj, o.value)
			case !needed && slices.Equal(holders, []string{v1alpha1.FieldManager}) && (to == owners.Ref{} || slices.Contains(o.kinds, to.Kind)):
				o.set(obj, "")
			}
		}
		return nil
	}
}
