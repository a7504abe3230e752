package drift

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/watch/alert"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// AlertFinding is a drifted object, or the cause of an unknown or stuck manager.
type AlertFinding struct {
	Manager objmeta.Ref `json:"manager"`
	Cause   string      `json:"cause,omitempty"`
	*Finding
}

// Alert is one finding of a long run.
type Alert = alert.Alert[AlertFinding]

// Alerter turns the reports of each check into alerts. Drift that can no longer be seen has not cleared, so its alert stays.
type Alerter struct {
	// Describe returns the details of a drifted object.
	Describe func(Finding) []string
	// PendingFor is how long a manager may be stuck before that is told. With nil it only shows in the metrics.
	PendingFor *time.Duration

	// last has each manager's drift from when it could last be compared.
	last map[objmeta.Ref][]Alert
	// since has when each manager got stuck for each reason. The cluster forgets that at every retry.
	since map[stuckKey]time.Time
}

type stuckKey struct {
	manager objmeta.Ref
	code    desired.StuckCode
}

// Alerts returns everything that is wrong now. An error means that the check is worth another try.
func (a *Alerter) Alerts(reports []Report) (all []Alert, err error) {
	current, since := map[objmeta.Ref][]Alert{}, map[stuckKey]time.Time{}
	for _, r := range reports {
		about := corev1.ObjectReference{Kind: r.Manager.Kind, Namespace: r.Manager.Namespace, Name: r.Manager.Name}
		if r.Object != nil {
			about = *r.Object
		}
		var drifted []Alert
		for _, finding := range r.Drift {
			drifted = append(drifted, Alert{
				Name: fmt.Sprintf("%s of %s", finding.Object, r.Manager), Details: a.Describe(finding),
				Reason: "Drifted", About: about, Finding: AlertFinding{Manager: r.Manager, Finding: &finding},
			})
		}
		if r.State == Unknown {
			for _, earlier := range a.last[r.Manager] {
				if !slices.ContainsFunc(drifted, func(other Alert) bool { return other.Name == earlier.Name }) {
					drifted = append(drifted, earlier)
				}
			}
			all = append(all, Alert{
				Name: r.Manager.String(), Details: []string{"unknown: " + r.Cause},
				Reason: "DriftUnknown", About: about, Finding: AlertFinding{Manager: r.Manager, Cause: r.Cause},
			})
		}
		if r.Transient {
			err = fmt.Errorf("%s could not be compared", r.Manager)
		}
		current[r.Manager] = drifted
		all = append(append(all, drifted...), a.stuckAlerts(r, about, since)...)
	}
	for manager, drifted := range a.last {
		// A kind of manager that could not be listed is reported under its kind alone.
		_, listed := current[manager]
		if _, kindIsUnknown := current[objmeta.Ref{Kind: manager.Kind}]; kindIsUnknown && !listed {
			current[manager] = drifted
			all = append(all, drifted...)
		}
	}
	a.last, a.since = current, since
	return all, err
}

// stuckAlerts returns an alert for each reason for which a manager is stuck, and adds its time to since.
func (a *Alerter) stuckAlerts(r Report, about corev1.ObjectReference, since map[stuckKey]time.Time) []Alert {
	var alerts []Alert
	for _, stuck := range slices.SortedFunc(slices.Values(r.Stuck), func(a, b desired.Stuck) int { return a.Since.Compare(b.Since) }) {
		key := stuckKey{r.Manager, stuck.Code}
		if _, isListed := since[key]; isListed {
			continue
		}
		stuck.Since = cmp.Or(a.since[key], stuck.Since, time.Now())
		since[key] = stuck.Since
		alerts = append(alerts, Alert{
			Name: fmt.Sprintf("%s is stuck (%s)", r.Manager, stuck.Code), Details: []string{stuck.Message},
			Reason: string(stuck.Code), About: about, Finding: AlertFinding{Manager: r.Manager, Cause: stuck.Message},
			StuckSince: stuck.Since, IsQuiet: a.PendingFor == nil || !isOlder(stuck, *a.PendingFor),
		})
	}
	return alerts
}
