package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkPoison refuses a write that introduces a banned image (ImageBanned). A workload
// that runs one already can still be scaled, fixed and deleted.
//
// It only warns where a refusal would take down what runs the image, unless the ban is strict:
//   - a controller creates a Pod or ReplicaSet for an existing workload;
//   - a Kustomization with force creates anew a workload that it has just deleted.
func (g *Guard) checkPoison(ctx context.Context, req *review) (Verdict, error) {
	if req.isDelete() || !req.kind.HasImages() {
		return Verdict{}, nil
	}
	before := ImagesOf(req.kind, req.Old)
	var added []Image
	var references []string
	for _, image := range ImagesOf(req.kind, req.New) {
		if !slices.ContainsFunc(before, func(old Image) bool { return old.Reference == image.Reference }) {
			added = append(added, image)
			references = append(references, image.Reference)
		}
	}
	list, err := g.Cluster.Poison(ctx, references)
	if err != nil {
		return Verdict{}, err
	}
	hits, err := g.findBanned(ctx, list, req.ID, before, added)
	if err != nil || len(hits) == 0 {
		return Verdict{}, err
	}
	recreated, err := g.isRecreatedByForce(ctx, req)
	if err != nil {
		return Verdict{}, err
	}
	keepsRunning := recreated || isReplacement(req)
	isStrict := slices.ContainsFunc(hits, func(hit poisonHit) bool { return hit.entry.strict })
	if keepsRunning && !isStrict {
		return Verdict{Code: CodeImageBanned, Warnings: []string{describeHits(req.ID, hits)}}, nil
	}
	return denyBanned(req.ID, hits, slices.Contains(AppliesAfterDryRun(), req.FieldManager)), nil
}

// isReplacement reports whether a controller creates a Pod or ReplicaSet, whose workload was admitted earlier.
func isReplacement(req *review) bool {
	if !req.isCreate() || !req.kind.Replacement {
		return false
	}
	byOperator := req.User.isServiceAccount() && hasController(req.New)
	return req.User.isKubernetes() || byOperator
}

// isRecreatedByForce reports whether a create is the second half of Flux's force. The API server refuses a change
// to an immutable field before the webhook sees it. Flux then deletes the workload, so a refusal would leave none.
func (g *Guard) isRecreatedByForce(ctx context.Context, req *review) (bool, error) {
	if !req.isCreate() || req.kind.RunsOnce {
		return false, nil
	}
	for _, claim := range req.after.claims() {
		if claim.Owner.Kind != flux.Kustomization || claim.IsCopied {
			continue
		}
		m, err := g.managerFor(ctx, req.User, claim, Cached)
		if m == nil {
			return false, err
		}
		forces := flux.Forces(m, flux.Applied{Manifest: req.New})
		// A create names its field manager, so another account of the namespace need not be taken for Flux.
		impersonated := g.mayBeDefaultAccount(req.User, m) && m.Applying && req.FieldManager == "kustomize-controller"
		byFlux := g.actsFor(req.User, claim, m) || impersonated
		return forces && byFlux && m.Inventory.Lists(req.ID), nil
	}
	return false, nil
}

// poisonHit is a use of an image, and the entry that bans it.
type poisonHit struct {
	Image
	entry *Poison
}

// findBanned returns the poison images in after that are not in before.
func (g *Guard) findBanned(ctx context.Context, list *PoisonList, id objmeta.ID, before, after []Image) ([]poisonHit, error) {
	var hits []poisonHit
	for _, image := range after {
		ref, err := ParseReference(image.Reference)
		if err != nil {
			continue // no node can pull it either
		}
		for _, entry := range list.Matching(ref, g.Now()) {
			applies, err := g.banCovers(ctx, entry, id)
			if err != nil {
				return nil, err
			}
			if applies && !runsAlready(before, ref, entry) {
				hits = append(hits, poisonHit{image, entry})
				break
			}
		}
	}
	return hits, nil
}

func runsAlready(running []Image, ref Reference, entry *Poison) bool {
	return slices.ContainsFunc(running, func(image Image) bool {
		old, err := ParseReference(image.Reference)
		return err == nil && old.same(ref) && entry.Matches(old)
	})
}

// banCovers reports whether an entry's namespaceSelector covers an object.
func (g *Guard) banCovers(ctx context.Context, entry *Poison, id objmeta.ID) (bool, error) {
	if entry.namespaces == nil {
		return true, nil
	}
	// Live, because a Namespace is often labelled a moment before it is filled.
	namespace, err := g.namespaceOf(ctx, id, Live)
	if namespace == nil {
		return entry.AppliesIn(map[string]string{corev1.LabelMetadataName: id.Namespace}), err
	}
	return entry.AppliesIn(namespace.GetLabels()), nil
}

func describeHits(id objmeta.ID, hits []poisonHit) string {
	uses := make([]string, len(hits))
	for i, hit := range hits {
		uses[i] = fmt.Sprintf("%s in %s, banned by PoisonImage/%s", quoteIfNeeded(hit.Reference), hit.Where, hit.entry.Name)
		if !hit.entry.Expires.IsZero() {
			uses[i] += " until " + hit.entry.Expires.UTC().Format(time.RFC3339)
		}
		if hit.entry.reason != "" {
			uses[i] += " (" + quote(hit.entry.reason) + ")"
		}
	}
	return fmt.Sprintf("%s uses the poison image %s", id, firstFew(uses, "; "))
}

// denyBanned offers the exclusion only for what comes from Git, where image automation may have written it.
func denyBanned(id objmeta.ID, hits []poisonHit, isFromGit bool) Verdict {
	if command := hits[0].entry.ExcludeCommand(); isFromGit && command != "" {
		return deny(CodeImageBanned, "%s. Use another image. If image automation keeps committing this one: %s. To lift the ban: kubectl fluxguard poison remove %s",
			describeHits(id, hits), command, hits[0].entry.Name)
	}
	return deny(CodeImageBanned, "%s. Use another image, or lift the ban: kubectl fluxguard poison remove %s", describeHits(id, hits), hits[0].entry.Name)
}
