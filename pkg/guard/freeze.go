package guard

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/schedule"
)

// FreezeLead is how long before a window Flux is held, so that no release is caught halfway.
const FreezeLead = 2 * time.Minute

// Freeze is the resource of that name, parsed.
type Freeze struct {
	*schedule.Schedule
	Name, Reason string
	Scope        Scope
	Allow        []string

	namespaces labels.Selector
	// declaredBy has the managers that apply the Freeze from Git.
	declaredBy []objmeta.Ref
}

// ParseFreeze says what is wrong with a malformed Freeze.
func ParseFreeze(resource *v1alpha1.Freeze) (*Freeze, error) {
	spec := resource.Spec
	f := &Freeze{Name: resource.Name, Reason: spec.Reason, Scope: cmp.Or(Scope(spec.Scope), ScopeAll), Allow: spec.Allow, declaredBy: declarersOf(resource)}
	if f.Scope != ScopeAll && f.Scope != ScopeImages {
		return nil, fmt.Errorf("scope %s must be all or images", quote(spec.Scope))
	}
	if spec.NamespaceSelector == nil {
		return nil, errors.New("it has no namespaceSelector")
	}
	var err error
	if f.namespaces, err = metav1.LabelSelectorAsSelector(spec.NamespaceSelector); err != nil {
		return nil, fmt.Errorf("namespaceSelector: %w", err)
	}
	if slices.ContainsFunc(f.Requirements(), isSetByFreeze) {
		return nil, errors.New("namespaceSelector: a freeze changes fluxguard's labels, so it cannot select by them")
	}
	dates := make([]schedule.Dates, len(spec.Dates))
	for i, span := range spec.Dates {
		dates[i] = schedule.Dates(span)
	}
	if f.Schedule, err = schedule.Parse(spec.TimeZone, spec.Weekly, dates); err != nil {
		return nil, err
	}
	return f, nil
}

func isSetByFreeze(requirement labels.Requirement) bool {
	return strings.HasPrefix(requirement.Key(), v1alpha1.Group+"/")
}

// ReadFreeze is [ParseFreeze] for an unstructured object.
func ReadFreeze(obj *unstructured.Unstructured) (*Freeze, error) {
	var resource v1alpha1.Freeze
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &resource); err != nil {
		return nil, err
	}
	return ParseFreeze(&resource)
}

// Selects reports whether the selector matches a Namespace. What keeps the cluster deploying is never selected.
func (f *Freeze) Selects(namespace metav1.Object) bool {
	namespaceLabels := namespace.GetLabels()
	isReserved := IsUnguarded(namespace.GetName()) || namespace.GetName() == "flux-system"
	hasFlux := namespaceLabels["app.kubernetes.io/part-of"] == "flux"
	return !isReserved && !hasFlux && f.namespaces.Matches(labels.Set(namespaceLabels))
}

// Requirements returns those of the selector, which a Namespace must all meet.
func (f *Freeze) Requirements() labels.Requirements {
	requirements, _ := f.namespaces.Requirements()
	return requirements
}

// Covers reports whether the Freeze selects a Namespace, or did when the window that is open at a time began.
func (f *Freeze) Covers(namespace metav1.Object, at time.Time) bool {
	if f.Selects(namespace) {
		return true
	}
	var windows map[string]*time.Time
	_ = json.Unmarshal([]byte(namespace.GetAnnotations()[v1alpha1.FreezeWindowsAnnotation]), &windows) // The webhook rewrites one that is unreadable.
	end, isRecorded := windows[f.Name]
	return isRecorded && f.Contains(at) && (end == nil || at.Before(*end))
}

// HoldsFlux reports whether a window is open at a time, or opens within [FreezeLead].
func (f *Freeze) HoldsFlux(at time.Time) bool {
	start := f.NextInWindow(at)
	return !start.IsZero() && start.Sub(at) <= FreezeLead
}

// NextInWindow returns a time itself if a window is open then, and otherwise the start of the next one, or zero.
func (f *Freeze) NextInWindow(at time.Time) time.Time {
	if f.Contains(at) {
		return at
	}
	return f.NextChange(at)
}

// ShortOpening returns the first gap between two windows, from a time on, that is too short for Flux to resume. Both times are zero if there is none.
func (f *Freeze) ShortOpening(at time.Time) (opens, closes time.Time) {
	const week = 7 * 24 * time.Hour
	last := f.RepeatsFrom(at).Add(2 * week)
	// The weekly spans repeat, so only a date can bring a gap that their first weeks lack. The search gives up on dates that are decades away.
	const maxWindows = 10_000
	closes = f.NextInWindow(at)
	for i := 0; i < maxWindows && !closes.IsZero() && closes.Before(last); i++ {
		if opens = f.NextChange(closes); opens.IsZero() {
			break
		}
		if closes = f.NextChange(opens); !closes.IsZero() && closes.Sub(opens) <= FreezeLead {
			return opens, closes
		}
	}
	return time.Time{}, time.Time{}
}

// Freezes are those of a cluster, in the order of their names.
type Freezes []*Freeze

// Holding returns those that hold Flux in a Namespace at a time.
func (all Freezes) Holding(namespace metav1.Object, at time.Time) Freezes {
	return slices.DeleteFunc(slices.Clone(all), func(f *Freeze) bool { return !f.Covers(namespace, at) || !f.HoldsFlux(at) })
}

// Opens returns the first moment, from a time on, at which a Namespace is neither in a window nor locked. It is zero if there is none.
func (all Freezes) Opens(namespace objmeta.Object, at time.Time) time.Time {
	lock, lastDate := ReadLock(namespace, nil), at
	for _, f := range all {
		lastDate = f.RepeatsFrom(lastDate)
	}
	// Weekly spans that leave no gap in three weeks never do.
	const patience = 21 * 24 * time.Hour
	for !at.IsZero() && at.Sub(lastDate) < patience {
		if lock.Active(at) {
			at = lock.Expires
			if at.After(lastDate) {
				lastDate = at
			}
			continue
		}
		i := slices.IndexFunc(all, func(f *Freeze) bool { return f.Contains(at) && f.Covers(namespace, at) })
		if i < 0 {
			return at
		}
		at = all[i].NextChange(at)
	}
	return time.Time{}
}

// Marks returns the values of v1alpha1.FreezeLabel and v1alpha1.FreezeWindowsAnnotation that a Namespace should have.
func (all Freezes) Marks(namespace metav1.Object, at time.Time) (label, windows string) {
	ends := map[string]*time.Time{}
	for _, f := range all {
		if !f.Covers(namespace, at) {
			continue
		}
		label = cmp.Or(label, v1alpha1.FreezeScheduled)
		if f.HoldsFlux(at) {
			label = v1alpha1.FreezeActive
		}
		inWindow := f.NextInWindow(at)
		if inWindow.IsZero() {
			continue
		}
		ends[f.Name] = nil
		if end := f.NextChange(inWindow); !end.IsZero() {
			ends[f.Name] = new(end.UTC())
		}
	}
	if len(ends) == 0 {
		return label, ""
	}
	encoded, _ := json.Marshal(ends) // A schedule has no year that JSON refuses.
	return label, string(encoded)
}

// DescribeOpening says when a Namespace opens, as [Freezes.Opens] returns it.
func (f *Freeze) DescribeOpening(opens time.Time) string {
	if opens.IsZero() {
		return "It has no time at which it opens"
	}
	return fmt.Sprintf("It opens at %s (%s in %s)", opens.UTC().Format(time.RFC3339), opens.In(f.Zone()).Format("Mon 15:04"), f.Zone())
}

// String returns, for example, `Freeze/weekends ("nobody is on call")`.
func (f *Freeze) String() string {
	s := "Freeze/" + f.Name
	if f.Scope == ScopeImages {
		s += " (images only)"
	}
	if f.Reason != "" {
		s += " (" + quote(f.Reason) + ")"
	}
	return s
}
