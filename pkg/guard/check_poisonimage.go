package guard

import (
	"context"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
)

// checkPoisonImage refuses, as PoisonImageInvalid:
//   - a malformed PoisonImage, which would look like a ban and be none;
//   - one that names another user as its author, without the right to override.
func (g *Guard) checkPoisonImage(ctx context.Context, req *review) (Verdict, error) {
	if author := newAuthorOf(req); author != "" && author != req.User.Username {
		if mayOverride, err := g.Cluster.MayOverride(ctx, req.User, ""); err != nil {
			return Verdict{}, err
		} else if !mayOverride {
			return deny(CodePoisonImageInvalid, "%s would be banned by %s, and %s may not ban in another user's name. Leave out the annotation %s",
				req.ID, quoteIfNeeded(author), quoteIfNeeded(req.User.Username), v1alpha1.BannedByAnnotation), nil
		}
	}
	changesOnlyMetadata := req.isUpdate() && len(changedFields(req.Old, req.New)) == 0
	if req.isDelete() || changesOnlyMetadata {
		return Verdict{}, nil
	}
	if _, problem := ReadPoison(req.New); problem != nil {
		return deny(CodePoisonImageInvalid, "%s is malformed: %v. To print a valid entry: kubectl fluxguard poison add IMAGE --dry-run=client -o yaml",
			req.ID, problem), nil
	}
	return Verdict{}, nil
}

// newAuthorOf is empty unless the write sets or changes the author.
func newAuthorOf(req *review) string {
	if req.isDelete() {
		return ""
	}
	author := req.New.GetAnnotations()[v1alpha1.BannedByAnnotation]
	if req.isUpdate() && req.Old.GetAnnotations()[v1alpha1.BannedByAnnotation] == author {
		return ""
	}
	return author
}
