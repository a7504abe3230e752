package hold

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Exempt is what the exemptions in force ask of every freeze. A dependency may deploy to another frozen Namespace.
type Exempt struct {
	// Runs has the managers that must not be paused.
	Runs sets.Set[objmeta.Ref]

	active  []guard.Exemption
	objects sets.Set[objmeta.ID]
}

// ExemptOf leaves out the exemptions that have expired.
func ExemptOf(exemptions []guard.Exemption, managers []*flux.Manager, now time.Time) Exempt {
	e := Exempt{Runs: sets.New[objmeta.Ref](), objects: sets.New[objmeta.ID]()}
	for _, exemption := range exemptions {
		if !exemption.Active(now) {
			continue
		}
		e.active = append(e.active, exemption)
		e.objects.Insert(exemption.Object)
		e.Runs.Insert(exemption.NeedsRunning(managers)...)
	}
	return e
}

// subtractFrom takes from the targets of a freeze what the exemptions let deploy. A manager in Runs stays among
// those to pause, and gets only the mark that it is to be paused later: see [stopper.pause].
func (e Exempt) subtractFrom(targets freezeTargets) freezeTargets {
	running := e.Runs.UnsortedList()
	targets.toPause = slices.DeleteFunc(targets.toPause, func(m *flux.Manager) bool {
		return m.ID.Kind == flux.HelmRelease && guard.AppliesAny(m, running)
	})
	targets.toSkipOtherKinds = slices.DeleteFunc(targets.toSkipOtherKinds, func(m *flux.Manager) bool { return e.Runs.Has(m.Ref()) })
	for i := range targets.workloads {
		w := &targets.workloads[i]
		// The exemption of a workload does not cover its deletion. That of its manager does.
		w.mayGo = slices.ContainsFunc(e.active, func(exemption guard.Exemption) bool { return slices.ContainsFunc(w.owners, exemption.Frees) })
		w.mayChange = w.mayGo || e.objects.Has(objmeta.IDOf(w))
	}
	return targets
}

// Exemptions returns those that the client may see: all, or else those of a namespace.
func (r *Reconciler) Exemptions(ctx context.Context, namespace string) (exemptions []guard.Exemption, err error) {
	if r.Cache != nil {
		return r.Cache.Exemptions(), nil
	}
	err = r.eachVisible(ctx, kinds.GroupKinds(kinds.Where(guard.CanBeExempt)), v1alpha1.ExemptLabel, namespace, func(obj *unstructured.Unstructured) {
		if exemption := guard.ReadExemption(obj, r.Tools); exemption != nil {
			exemptions = append(exemptions, *exemption)
		}
	})
	if err != nil {
		return nil, err
	}
	return exemptions, nil
}

// SetExemption writes every key of an exemption. nil removes them all.
func SetExemption(obj *unstructured.Unstructured, exemption *guard.Exemption) {
	var label, by, reason, expires string
	if exemption != nil {
		label, by, reason, expires = "true", exemption.By, exemption.Reason, exemption.Expires.UTC().Format(time.RFC3339)
	}
	objmeta.SetLabel(obj, v1alpha1.ExemptLabel, label)
	objmeta.SetAnnotation(obj, v1alpha1.ExemptByAnnotation, by)
	objmeta.SetAnnotation(obj, v1alpha1.ExemptReasonAnnotation, reason)
	objmeta.SetAnnotation(obj, v1alpha1.ExemptExpiresAnnotation, expires)
}
