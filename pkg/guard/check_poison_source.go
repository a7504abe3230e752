package guard

import (
	"context"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkPoisonSource refuses an OCIRepository that comes to name a banned chart or artifact (ImageBanned).
// A version range names no tag, so only a ban of its whole repository refuses that.
func (g *Guard) checkPoisonSource(ctx context.Context, req *review) (Verdict, error) {
	if req.isDelete() || req.ID.GroupKind() != flux.SourceID(objmeta.Ref{Kind: flux.OCIRepository}).GroupKind() {
		return Verdict{}, nil
	}
	named := artifactNamedBy(req.New)
	if named == (Reference{}) || req.isUpdate() && named == artifactNamedBy(req.Old) {
		return Verdict{}, nil
	}
	list, err := g.Cluster.Poison(ctx, nil)
	if err != nil {
		return Verdict{}, err
	}
	for _, entry := range list.Matching(named, req.now()) {
		if covers, err := g.banCovers(ctx, entry, req.ID); err != nil {
			return Verdict{}, err
		} else if covers {
			reference := strings.TrimSuffix(strings.TrimSuffix(named.Repository+":"+named.Tag, ":")+"@"+named.Digest, "@")
			return denyBanned(req.ID, []poisonHit{{Image{Where: "spec.url", Reference: reference}, entry}}, false), nil
		}
	}
	return Verdict{}, nil
}

// artifactNamedBy is zero for an address that no registry could have.
func artifactNamedBy(source *unstructured.Unstructured) Reference {
	repository, tag, digest := flux.ArtifactOf(source)
	named, err := parseReference(repository)
	if err != nil {
		return Reference{}
	}
	return Reference{Repository: named.Repository, Tag: tag, Digest: digest}
}
