package guard

import (
	"context"
	"slices"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// judgeReleaseImages refuses a release that introduces a banned image (ImageBanned).
// A workload may keep one that it runs already. A hook is always new work.
func (g *Guard) judgeReleaseImages(ctx context.Context, release *Release) ([]Verdict, error) {
	list, err := g.Cluster.Poison(ctx, nil)
	if err != nil {
		return nil, err
	}
	var denials []Verdict
	for i, obj := range slices.Concat(release.Objects, release.Hooks) {
		id := release.idOf(obj)
		kind := g.Kinds.Of(id.GroupKind())
		if !kind.HasImages() {
			continue
		}
		images, isHook := ImagesOf(kind, obj), i >= len(release.Objects)
		hits, err := g.findBanned(ctx, list, id, nil, images)
		if err != nil {
			return denials, err
		}
		if len(hits) > 0 && !isHook {
			running, err := g.Cluster.Object(ctx, id, Live)
			if err != nil {
				return denials, err
			}
			hits, err = g.findBanned(ctx, list, id, ImagesOf(kind, running), images)
			if err != nil {
				return denials, err
			}
		}
		if len(hits) > 0 {
			denials = append(denials, denyBanned(id, hits, release.helmRelease(g.Tools) != objmeta.Ref{}))
		}
		if len(denials) == shownItems { // Each costs a live read, and the verdict would not quote more.
			break
		}
	}
	return denials, nil
}
