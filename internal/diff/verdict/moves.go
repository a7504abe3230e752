package verdict

import (
	"fmt"
	"slices"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/text"
)

// noteRiskyMoves tells of the objects that one manager may prune before another applies them. Their manifests need not differ, so
// the change would otherwise read as none. A move that may lose data has a finding already.
func (j *judge) noteRiskyMoves() {
	type route struct{ from, to Key }
	moving, losesData := map[route][]*Object{}, map[route]bool{}
	for _, was := range j.Before.Objects {
		d := j.deletionOf(was)
		if d.certainty == stays || d.moved == nil || was.Manager == (Key{}) || d.moved.Manager == (Key{}) {
			continue
		}
		for _, moved := range j.before.claims[d.moved.Key] {
			r := route{moved.Manager, d.moved.Manager}
			losesData[r] = losesData[r] || slices.ContainsFunc(j.Findings, func(f changeset.Finding) bool { return f.Kind == changeset.DataLoss && f.Path == was.Path })
			if moved == was {
				moving[r] = append(moving[r], was)
			}
		}
	}
	for r, objects := range moving {
		if losesData[r] {
			continue
		}
		var keys []Key
		for _, object := range objects {
			keys = append(keys, object.Key)
		}
		j.Notes = append(j.Notes, fmt.Sprintf("%s: it moves from %s to %s, and may be deleted before it is applied again. %s",
			text.FirstFew(keys), r.from, r.to, j.remedy(objects[0], j.deletionOf(objects[0]))))
	}
}
