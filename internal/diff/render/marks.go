package render

import (
	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// HelmLabel has the value HelmLabelValue on every object that Helm applies.
const (
	HelmLabel      = "app.kubernetes.io/managed-by"
	HelmLabelValue = "Helm"
)

// OwnerLabels returns the labels that a Kustomization or a HelmRelease puts on every object that it applies.
func OwnerLabels(manager objmeta.ID) map[string]string {
	return map[string]string{flux.NameLabel(manager.Kind): manager.Name, flux.NamespaceLabel(manager.Kind): manager.Namespace}
}

// MarkAsHelms adds the label and the annotations that Helm adds when it applies a release, and does not store.
func MarkAsHelms(objects []*unstructured.Unstructured, name, namespace string) {
	ssautil.SetCommonMetadata(objects, map[string]string{HelmLabel: HelmLabelValue},
		map[string]string{flux.ReleaseNameAnnotation: name, flux.ReleaseNamespaceAnnotation: namespace})
}
