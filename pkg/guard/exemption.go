package guard

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

const (
	// MaxExemption is the longest that an exemption may last.
	MaxExemption = 30 * 24 * time.Hour
	// ExemptionGrace is how long after an exemption's expiry a manager may take to finish what it is applying.
	ExemptionGrace = 15 * time.Minute
)

// Exemption is what an object's exemption keys say.
type Exemption struct {
	Object  objmeta.ID `json:"object"`
	By      string     `json:"by"`
	Reason  string     `json:"reason"`
	Expires time.Time  `json:"expires"`
	// Owners are the managers that apply the object.
	Owners []objmeta.Ref `json:"-"`
	// Declared is true if the exemption comes from the object's own manifests.
	Declared bool `json:"declared,omitempty"`

	// release is the Helm release of a workload.
	release objmeta.Ref
}

// CanBeExempt reports whether a kind is a workload that freezes cover, a Kustomization or a HelmRelease.
func CanBeExempt(kind kinds.Kind) bool {
	return kind.Frozen || kind.Manager && (kind.Kind == flux.Kustomization || kind.Kind == flux.HelmRelease)
}

// ReadExemption returns an object's exemption, expired or not, or nil if it has none. One with an unreadable expiry has expired.
func ReadExemption(obj objmeta.Object, tools owners.Tools) *Exemption {
	label := objmeta.Key{Label: v1alpha1.ExemptLabel}
	if !strings.EqualFold(obj.GetLabels()[label.Label], "true") || label.Copied(obj) {
		return nil
	}
	annotations := obj.GetAnnotations()
	e := &Exemption{
		Object: objmeta.IDOf(obj), By: annotations[v1alpha1.ExemptByAnnotation], Reason: annotations[v1alpha1.ExemptReasonAnnotation],
		Declared: declaredBy(obj, tools, label.Setters(obj)) != objmeta.Ref{}, release: flux.ReleaseOf(obj),
	}
	e.Expires, _ = time.Parse(time.RFC3339, strings.TrimSpace(annotations[v1alpha1.ExemptExpiresAnnotation]))
	for _, claim := range tools.Claims(obj) {
		if claim.Verifiable() && !claim.IsCopied {
			e.Owners = append(e.Owners, claim.Owner)
		}
	}
	return e
}

// Active reports whether the exemption counts at a time. A nil one does not.
func (e *Exemption) Active(now time.Time) bool { return e != nil && now.Before(e.Expires) }

// Frees reports whether the exemption lets a manager deploy all of its workloads.
// That of one workload frees its whole release, since Helm cannot apply a part of one.
func (e *Exemption) Frees(manager objmeta.Ref) bool {
	switch manager.Kind {
	case flux.Helm:
		return e.IsOfPlainHelm() && manager == e.release
	case flux.HelmRelease:
		return manager == e.Object.Ref() || kinds.Of(e.Object.GroupKind()).Frozen && slices.Contains(e.Owners, manager)
	}
	return manager == e.Object.Ref()
}

// IsOfPlainHelm reports whether the exemption is on a workload of a Helm release that has no HelmRelease.
func (e *Exemption) IsOfPlainHelm() bool { return e.release.Name != "" && len(e.Owners) == 0 }

// NeedsRunning returns the managers that no freeze may pause while the exemption lasts: its object or what applies that,
// their parents, and the Kustomizations that any of these depend on, which have to reach the same revision.
func (e *Exemption) NeedsRunning(managers []*flux.Manager) (refs []objmeta.Ref) {
	var add func(objmeta.Ref)
	add = func(ref objmeta.Ref) {
		id, isManager := flux.ManagerID(ref)
		if !isManager || slices.Contains(refs, ref) {
			return
		}
		refs = append(refs, ref)
		for _, m := range managers {
			// A parent that is a HelmRelease cannot pass over its other children, and would be left half applied.
			if m.Inventory.Lists(id) && m.ID.Kind != flux.HelmRelease {
				add(m.Ref())
			}
			// A HelmRelease needs its dependencies only to be Ready, which a suspended one stays.
			if m.ID == id && id.Kind == flux.Kustomization {
				for _, dependency := range m.DependsOn {
					add(dependency)
				}
			}
		}
	}
	if !kinds.Of(e.Object.GroupKind()).Frozen {
		add(e.Object.Ref())
		return refs
	}
	for _, owner := range e.Owners {
		add(owner)
	}
	return refs
}

// AppliesAny reports whether a manager is the parent of one of some others. A HelmRelease that applies what an
// exemption needs is how the fix gets there, so only a frozen workload or another frozen child pauses it.
func AppliesAny(m *flux.Manager, children []objmeta.Ref) bool {
	return slices.ContainsFunc(children, func(child objmeta.Ref) bool {
		id, _ := flux.ManagerID(child)
		return m.Inventory.Lists(id)
	})
}

// String returns, for example, `exempt by alice until 2027-01-04T09:00:00Z ("INC-1")`.
func (e *Exemption) String() string {
	return fmt.Sprintf("exempt by %s until %s (%s)", quoteIfNeeded(e.By), e.Expires.UTC().Format(time.RFC3339), quote(e.Reason))
}
