package desired

import (
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// IsFluxguards reports whether a difference is one of fluxguard's own keys, or a switch that a hold has set.
// A rollback is not, although it is written under the same field manager: it is real drift.
func (p *Pair) IsFluxguards(d compare.Difference) bool {
	key, writtenByUs := metadataKey(d), d.Writer.Manager == v1alpha1.FieldManager
	switch {
	case strings.HasPrefix(key, v1alpha1.Group+"/"):
		return true
	case key == flux.PruneKey || key == flux.OperatorPruneKey || key == flux.HelmPolicyKey:
		return writtenByUs
	case p.Live.GetKind() == "ValidatingWebhookConfiguration":
		return writtenByUs // The filters and rules that the webhook adds to its own configuration.
	case isSetForARevision(d.Pointer):
		return writtenByUs || strings.HasPrefix(d.Pointer, "/spec/ref/") && guard.ReadGate(p.Live) != nil
	case d.Pointer == "/spec/suspend" || strings.HasSuffix(key, "/reconcile"):
		return writtenByUs || p.Live.GetLabels()[v1alpha1.HeldLabel] != ""
	}
	return false
}

// IsBookkeeping reports whether a difference is something that tools leave behind when they do their job.
func IsBookkeeping(d compare.Difference) bool {
	key := metadataKey(d)
	switch key {
	case corev1.LastAppliedConfigAnnotation:
		return true
	case corev1.LabelMetadataName, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation",
		"kubectl.kubernetes.io/restartedAt", "kubernetes.io/change-cause":
		return d.Wanted == nil
	}
	isInjectedCA := d.Foreign && path.Base(d.Pointer) == "caBundle"
	return strings.HasPrefix(key, "reconcile.fluxcd.io/") || isInjectedCA
}

// metadataKey returns the label or annotation, at any depth, that differs.
func metadataKey(d compare.Difference) string {
	parent, key := path.Split(d.Pointer)
	if !strings.HasSuffix(parent, "/metadata/labels/") && !strings.HasSuffix(parent, "/metadata/annotations/") {
		return ""
	}
	return strings.ReplaceAll(key, "~1", "/")
}

// isSetForARevision reports whether a field is one that a gate, a pin or the exclusion of a ban sets.
func isSetForARevision(pointer string) bool {
	return under(pointer, "/spec/ref/commit", "/spec/ref/digest", "/spec/exclusionList", "/spec/sourceRef/name", "/spec/chartRef/name", "/spec/chart/spec/sourceRef/name")
}
