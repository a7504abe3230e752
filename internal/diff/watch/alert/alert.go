// Package alert follows the findings of a long run, and tells what appeared and
// what cleared: to its caller, as Events, to Flux's Alerts, and as Prometheus metrics.
package alert

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/fluxguard/fluxguard/internal/text"
)

// Alert is one finding of a long run.
type Alert[Finding any] struct {
	// Name identifies it from pass to pass, and Details say what is wrong now.
	Name    string
	Details []string
	// Reason is one word, such as Drifted, for Events and metrics.
	Reason string
	// About is the object that Events and metrics are for.
	About   corev1.ObjectReference
	Finding Finding
	// StuckSince is set for a manager that is stuck. IsQuiet keeps that to its own metric.
	StuckSince time.Time
	IsQuiet    bool
}

// Message returns the alert on one line.
func (a Alert[Finding]) Message() string { return a.Name + ": " + strings.Join(a.Details, "; ") }

// Tracker remembers the alerts of the last pass. Its sinks may be nil.
type Tracker[Finding any] struct {
	Events        record.EventRecorder
	Metrics       *Metrics
	Notifications *Notifications

	// known has the alerts of the last pass, by message.
	known map[string]Alert[Finding]
}

// Update takes every current alert. One whose details changed appears again,
// and has not cleared.
func (t *Tracker[Finding]) Update(alerts []Alert[Finding]) (appeared, cleared []Alert[Finding]) {
	current, names := map[string]Alert[Finding]{}, map[string]bool{}
	counts, stuckSince := map[series]float64{}, map[series]float64{}
	for _, a := range alerts {
		labels := series{a.Reason, a.About.Kind, a.About.Namespace, a.About.Name}
		if !a.StuckSince.IsZero() {
			stuckSince[labels] = float64(a.StuckSince.Unix())
		}
		if !a.IsQuiet {
			current[a.Message()], names[a.Name] = a, true
			counts[labels]++
		}
	}
	appeared, cleared = onlyIn(current, t.known), onlyIn(t.known, current)
	t.known = current
	cleared = slices.DeleteFunc(cleared, func(a Alert[Finding]) bool { return names[a.Name] })

	if t.Metrics != nil {
		t.Metrics.set(counts, stuckSince)
	}
	for _, a := range appeared {
		t.tell(a.About, corev1.EventTypeWarning, a.Reason, a.Message())
	}
	for _, a := range cleared {
		t.tell(a.About, corev1.EventTypeNormal, "Cleared", a.Name+": cleared")
	}
	return appeared, cleared
}

// tell takes one change to the Events and the notifications.
func (t *Tracker[Finding]) tell(about corev1.ObjectReference, severity, reason, message string) {
	message = text.Line(message)
	message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	if t.Events != nil {
		t.Events.Event(&about, severity, reason, message)
	}
	if t.Notifications != nil {
		t.Notifications.add(about, reason, message)
	}
}

// onlyIn returns the values whose keys are not among others, in the order of their keys.
func onlyIn[T any](these, others map[string]T) []T {
	var only []T
	for _, key := range slices.Sorted(maps.Keys(these)) {
		if _, found := others[key]; !found {
			only = append(only, these[key])
		}
	}
	return only
}
