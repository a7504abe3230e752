package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func freezeState(obj *unstructured.Unstructured) string {
	if obj == nil || obj.GetDeletionTimestamp() != nil || obj.GetKind() != "Freeze" { // Its route also gets Namespaces.
		return ""
	}
	return field(obj, "spec")
}

func describeFreeze(req *guard.Request, _ owners.Tools) v1alpha1.Fact {
	var freeze v1alpha1.Freeze
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(cmp.Or(req.New, req.Old).Object, &freeze) // The CRD has checked its shape.
	spans := freeze.Spec.Weekly
	for _, span := range freeze.Spec.Dates {
		spans = append(spans, span.From+" to "+span.To)
	}
	fact := v1alpha1.Fact{Action: v1alpha1.Scheduled, Reason: freeze.Spec.Reason}
	fact.Detail = fmt.Sprintf("%s for %s", strings.TrimSpace(strings.Join(spans, "; ")+" "+freeze.Spec.TimeZone), metav1.FormatLabelSelector(freeze.Spec.NamespaceSelector))
	if req.New == nil {
		fact.Action = v1alpha1.Unscheduled
	}
	return fact
}

// OfWindow returns the start or the end of a window. freeze has the status from before it, and next that from after it.
func OfWindow(freeze *v1alpha1.Freeze, started bool, next v1alpha1.FreezeStatus, tools owners.Tools) Fact {
	action, detail := v1alpha1.Ended, "its window has ended"
	if started {
		action, detail = v1alpha1.Started, "its window has started, for "+text.Count(int(next.Namespaces), "Namespace")
		if next.NextChange != nil {
			detail += ", and ends at " + stamp(next.NextChange.Time)
		}
	}
	// Until the status is written, every leader sees the same one.
	fact := newFact(action, freeze, fmt.Sprint(freeze.Generation, freeze.Status.NextChange), tools)
	fact.Detail, fact.Reason = detail, freeze.Spec.Reason
	if due := freeze.Status.NextChange; due != nil && due.Time.Before(fact.Time.Time) {
		fact.Time = metav1.NewMicroTime(due.Time)
	}
	return fact
}

func activeExemption(obj *unstructured.Unstructured, tools owners.Tools) *guard.Exemption {
	if obj == nil {
		return nil
	}
	if exemption := guard.ReadExemption(obj, tools); exemption.Active(time.Now()) {
		return exemption
	}
	return nil
}

func describeExemption(req *guard.Request, tools owners.Tools) v1alpha1.Fact {
	switch before, after := activeExemption(req.Old, tools), activeExemption(req.New, tools); {
	case after != nil:
		return v1alpha1.Fact{Action: v1alpha1.Exempted, Reason: after.Reason, Detail: "until " + stamp(after.Expires)}
	case before != nil:
		return v1alpha1.Fact{Action: v1alpha1.Unexempted, Reason: before.Reason}
	}
	return v1alpha1.Fact{}
}

// OfExpiredExemption takes an object, and its exemption whose expiry has passed.
func OfExpiredExemption(obj objmeta.Object, exemption *guard.Exemption, tools owners.Tools) Fact {
	fact := newFact(v1alpha1.Expired, obj, "exemption "+stamp(exemption.Expires), tools)
	fact.Time, fact.Detail, fact.Reason = metav1.NewMicroTime(exemption.Expires), "the exemption by "+exemption.By, exemption.Reason
	fact.EventReason = "ExemptionExpired"
	return fact
}
