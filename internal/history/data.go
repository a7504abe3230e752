package history

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// OfLeftBehind takes data that a manager has left behind, and its record.
func OfLeftBehind(obj objmeta.Object, drop *flux.Drop, tools owners.Tools) Fact {
	fact := newFact(v1alpha1.LeftBehind, obj, stamp(drop.At), tools)
	fact.Time, fact.Manager = metav1.NewMicroTime(drop.At), drop.By.String()
	fact.Detail, fact.Owner, fact.EventReason = "To delete it: "+drop.DeleteCommand(), drop.By, "LeftBehind"
	return fact
}

// OfSettings takes the webhook's Deployment, what its settings now say, and the time of the last entry about them.
func OfSettings(deployment objmeta.Object, settings string, after time.Time, tools owners.Tools) Fact {
	fact := newFact(v1alpha1.Configured, deployment, settings+after.String(), tools)
	fact.Detail, fact.Manager, fact.EventReason = settings, fact.Owner.String(), "Configured"
	// The annotations of an earlier install stay when someone edits the Deployment.
	if annotations := deployment.GetAnnotations(); annotations[v1alpha1.ConfiguredAnnotation] == settings {
		fact.User = annotations[v1alpha1.ConfiguredByAnnotation]
	}
	return fact
}
