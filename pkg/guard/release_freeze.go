package guard

import (
	"cmp"
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// judgeReleaseFreezes refuses a release that would create, change or drop a workload in a frozen Namespace, a hook included (Frozen).
// It also refuses a release that would create a frozen Namespace, and a release by Flux that has an object of any kind in one.
func (g *Guard) judgeReleaseFreezes(ctx context.Context, release *Release, manifest map[objmeta.ID]*unstructured.Unstructured) (denials []Verdict, err error) {
	if denials, err = g.judgeNewNamespaces(ctx, release); err != nil {
		return denials, err
	}
	namespaces := []string{release.Namespace}
	for _, obj := range slices.Concat(release.Objects, release.Hooks) {
		if id := release.idOf(obj); id.Namespace != "" && !slices.Contains(namespaces, id.Namespace) {
			namespaces = append(namespaces, id.Namespace)
		}
	}
	for _, namespace := range namespaces {
		// A release that started just before a window would be caught halfway.
		freezes, err := g.whatFreezes(ctx, namespace, release.User, Cached, (*Freeze).HoldsFlux)
		if err != nil {
			return denials, err
		}
		if len(freezes) == 0 {
			continue
		}
		// What stops every change stops more than what stops only new images.
		by := freezes[max(0, slices.IndexFunc(freezes, func(by frozenBy) bool { return by.scope == ScopeAll }))]
		found, err := g.judgeFrozenWorkloads(ctx, release, manifest, by)
		if err != nil {
			return denials, err
		}
		denials = append(denials, found...)
	}
	return denials, nil
}

// judgeFrozenWorkloads judges a release by the freeze of one Namespace.
func (g *Guard) judgeFrozenWorkloads(ctx context.Context, release *Release, manifest map[objmeta.ID]*unstructured.Unstructured, by frozenBy) ([]Verdict, error) {
	namespace := by.namespace.Name
	running, err := g.Cluster.Workloads(ctx, namespace)
	if err != nil {
		return nil, err
	}
	isFrozen := func(obj *unstructured.Unstructured) bool {
		id := release.idOf(obj)
		return id.Namespace == namespace && kinds.Of(id.GroupKind()).Frozen
	}
	changes, exists := map[objmeta.ID]string{}, map[objmeta.ID]bool{}
	var exemptable objmeta.ID
	helmRelease := release.helmRelease(g.Tools)
	for _, current := range running {
		id := objmeta.IDOf(current)
		exists[id] = true
		isInRelease := manifest[id] != nil || release.wouldDrop(flux.ReleaseOf(current))
		if isInRelease && isFrozen(current) && !hasController(current) {
			changes[id], exemptable = forbiddenByManifest(current, manifest[id], by.scope), cmp.Or(exemptable, id)
			helmRelease = cmp.Or(helmRelease, helmReleaseOf(current, g.Tools)) // The manifest may have no workload left.
		}
	}
	for i, obj := range slices.Concat(release.Objects, release.Hooks) {
		isHook := i >= len(release.Objects) // Helm creates a hook anew each time
		if id := release.idOf(obj); isFrozen(obj) && (isHook || !exists[id]) {
			changes[id] = "create it"
		}
	}

	if passes, err := g.releasePassesFreeze(ctx, release, helmRelease, namespace); passes || err != nil {
		return nil, err
	}
	if id, isManager := flux.ManagerID(helmRelease); isManager {
		exemptable = id
	}
	var denials []Verdict
	explanation := by.explain(exemptable)
	for id, change := range changes {
		if change != "" {
			denials = append(denials, deny(CodeFrozen, "%s is frozen, so the release cannot %s: %s", id, change, explanation))
		}
	}
	if len(denials) > 0 {
		return denials, nil
	}
	if id, found := g.otherKindFromGit(ctx, release, helmRelease, by); found {
		denials = append(denials, deny(CodeFrozen, "%s is frozen, so Flux cannot release it: %s", id, explanation))
	}
	return denials, nil
}

func (g *Guard) releasePassesFreeze(ctx context.Context, release *Release, helmRelease objmeta.Ref, namespace string) (bool, error) {
	for _, manager := range []objmeta.Ref{helmRelease, release.ref()} {
		if passes, err := g.managerPassesFreeze(ctx, manager, frozenWrite{user: release.User, namespace: namespace, isRelease: true}); passes || err != nil {
			return passes, err
		}
	}
	return false, nil
}

// otherKindFromGit returns an object that is no workload, and that Flux's release has in a frozen Namespace. The webhook may not
// read most kinds, so it cannot tell whether the object changes. A HelmRelease gets this far only if it is new, or could not be paused.
func (g *Guard) otherKindFromGit(ctx context.Context, release *Release, helmRelease objmeta.Ref, by frozenBy) (objmeta.ID, bool) {
	if by.scope != ScopeAll || helmRelease == (objmeta.Ref{}) || !release.User.isServiceAccount() {
		return objmeta.ID{}, false
	}
	managers, _ := g.Cluster.Managers(ctx, Cached) // The cache does not fail.
	if by.isScheduled && slices.Contains(g.freezes().NeedRunning(managers), helmRelease) {
		return objmeta.ID{}, false
	}
	m, _ := g.Cluster.Manager(ctx, owners.Claim{Owner: helmRelease}, Cached)
	if m != nil && slices.ContainsFunc(g.exemptions(), func(e Exemption) bool { return e.Active(g.Now()) && AppliesAny(m, e.NeedsRunning(managers)) }) {
		return objmeta.ID{}, false
	}
	for _, obj := range slices.Concat(release.Objects, release.Hooks) {
		id := release.idOf(obj)
		if kind := kinds.Of(id.GroupKind()); id.Namespace == by.namespace.Name && !kind.Frozen && !kind.ClusterScoped {
			return id, true
		}
	}
	return objmeta.ID{}, false
}

func (g *Guard) judgeNewNamespaces(ctx context.Context, release *Release) (denials []Verdict, err error) {
	helmRelease := release.helmRelease(g.Tools)
	exemptable, _ := flux.ManagerID(helmRelease)
	for _, obj := range release.Objects {
		if !objmeta.IDOf(obj).IsNamespace() {
			continue
		}
		namespace := obj.DeepCopy()
		namespace.SetNamespace("")
		namespace.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{corev1.LabelMetadataName: obj.GetName()}))
		verdict, err := g.refuseNewNamespace(ctx, namespace, release.User, exemptable)
		if err != nil {
			return denials, err
		}
		if !verdict.Denied() {
			continue
		}
		if passes, err := g.releasePassesFreeze(ctx, release, helmRelease, obj.GetName()); err != nil {
			return denials, err
		} else if !passes {
			denials = append(denials, verdict)
		}
	}
	return denials, nil
}

// withFrozenNamespaces widens what is needed of a manifest to every object that may be in a frozen Namespace.
func (g *Guard) withFrozenNamespaces(ctx context.Context, releaseNamespace string, needs ManifestNeeds) ManifestNeeds {
	locksANamespace := slices.ContainsFunc(g.Cluster.Locks(), func(lock Lock) bool { return lock.Object.IsNamespace() })
	if !locksANamespace && !g.anyFreezeHoldsFlux(g.Now()) {
		return needs
	}
	var known sync.Map
	isFrozen := func(name string) bool {
		if frozen, isKnown := known.Load(name); isKnown {
			return frozen == true
		}
		if namespace, _ := g.Cluster.Object(ctx, objmeta.NamespaceID(name), Cached); namespace == nil { // The cache does not fail.
			return false
		}
		freezes, _ := g.whatFreezes(ctx, name, User{}, Cached, (*Freeze).HoldsFlux)
		known.Store(name, len(freezes) > 0)
		return len(freezes) > 0
	}
	return ManifestNeeds{
		Word:        func(word string) bool { return needs.Word(word) || isFrozen(word) },
		EveryObject: needs.EveryObject || isFrozen(releaseNamespace),
	}
}
