package guard

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// JudgeRelease refuses a whole Helm release that one of the given rules would stop halfway.
// Helm stores a release before it applies any of it, so nothing is then half applied. It refuses a release that would:
//   - change or drop a locked object, or a workload of a frozen Namespace: see release_lock.go;
//   - introduce a banned image: see release_poison.go;
//   - claim another manager's object or release: see release_owner.go.
//
// The verdict quotes the first few denials, and has the code of the first.
func (g *Guard) JudgeRelease(ctx context.Context, release *Release, rules ...Rule) (Verdict, error) {
	denials, err := g.releaseDenials(ctx, release, rules)
	if err != nil || len(denials) == 0 {
		return Verdict{}, err
	}
	messages := make([]string, len(denials))
	for i, denial := range denials {
		messages[i] = denial.Message()
	}
	messages[0] = denials[0].Denial // Its code is that of the whole verdict.
	verdict := deny(denials[0].Code, "Helm release %s/%s is refused whole, and nothing of it was applied: %s",
		release.Namespace, release.Name, firstFew(messages, " | "))
	if release.User.matches(g.Restorers) {
		verdict = verdict.asWarning()
	}
	return verdict.sanitized(), nil
}

// releaseDenials returns an error only if it found no denial: a release without a verdict is admitted.
func (g *Guard) releaseDenials(ctx context.Context, release *Release, rules []Rule) ([]Verdict, error) {
	var denials []Verdict
	var lookupErr error
	for _, rule := range rules {
		found, err := g.judgeManifest(ctx, release, rule)
		denials, lookupErr = append(denials, found...), cmp.Or(lookupErr, err)
	}
	if len(denials) > 0 {
		return denials, nil
	}
	return nil, lookupErr
}

// judgeManifest returns a rule's denials of what a release applies. With an error it returns those found before it.
func (g *Guard) judgeManifest(ctx context.Context, release *Release, rule Rule) ([]Verdict, error) {
	switch rule {
	case RuleLock:
		return g.judgeReleaseLocks(ctx, release)
	case RulePoison:
		return g.judgeReleaseImages(ctx, release)
	case RuleOwner:
		return g.judgeReleaseOwners(ctx, release)
	default:
		return nil, nil
	}
}

// Release is a Helm release that is about to be applied.
type Release struct {
	Name, Namespace string
	// Objects is the manifest, and Hooks are the hooks that this run will
	// start. Both may leave out what [Guard.ManifestNeeds] rules out.
	Objects, Hooks []*unstructured.Unstructured
	User           User
	// Partial is true when Objects is only a part of the manifest, so that what it lacks is not taken to be dropped.
	// A denial of the part stands for the whole.
	Partial bool
}

// wouldDrop reports whether the absence of an object from the manifest deletes it. owner is the release that has it now.
func (r *Release) wouldDrop(owner objmeta.Ref) bool { return !r.Partial && owner == r.ref() }

// declares reports whether the manifest has an object. It does not say whether a kind is namespaced.
func (r *Release) declares(id objmeta.ID) bool {
	return slices.ContainsFunc(r.Objects, func(obj *unstructured.Unstructured) bool {
		declared := r.idOf(obj)
		return declared == id || id.Namespace == "" && declared.GroupKind() == id.GroupKind() && declared.Name == id.Name
	})
}

func (r *Release) ref() objmeta.Ref {
	return objmeta.Ref{Kind: flux.Helm, Namespace: r.Namespace, Name: r.Name}
}

// helmRelease returns the HelmRelease behind a release, or the zero Ref. helm-controller labels the manifest itself.
func (r *Release) helmRelease(tools owners.Tools) objmeta.Ref {
	if len(r.Objects) == 0 {
		return objmeta.Ref{}
	}
	return helmReleaseOf(r.Objects[0], tools)
}

func helmReleaseOf(obj *unstructured.Unstructured, tools owners.Tools) objmeta.Ref {
	for _, claim := range tools.Claims(obj) {
		if claim.Owner.Kind == flux.HelmRelease {
			return claim.Owner
		}
	}
	return objmeta.Ref{}
}

// idOf returns the ID that a manifest's object will have. A manifest does not say whether a
// kind is namespaced, so every kind but Namespace is taken to be, in the release's namespace by default.
func (r *Release) idOf(obj *unstructured.Unstructured) objmeta.ID {
	id := objmeta.IDOf(obj)
	switch {
	case id.IsNamespace():
		id.Namespace = ""
	case id.Namespace == "":
		id.Namespace = r.Namespace
	}
	return id
}
