package offline

import (
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// applyCRDPolicies undoes each change in a chart's crds/ that an upgrade will not apply, and says so.
// By default helm-controller leaves crds/ alone in an upgrade. Create adds the new ones, and only CreateReplace changes any.
func (c *comparison) applyCRDPolicies() {
	leftOut := map[key]int{}
	for k, claims := range c.after.state.claims {
		if k.GroupKind() != objmeta.CRDKind() {
			continue
		}
		var kept []*object
		for _, o := range claims {
			applied := c.appliedInPlaceOf(o)
			if applied != o.Content {
				leftOut[o.Manager]++
			}
			if applied != nil {
				o.Content, kept = applied, append(kept, o)
			}
		}
		if c.after.state.claims[k] = kept; len(kept) == 0 {
			delete(c.after.state.claims, k)
		}
	}
	for release, count := range leftOut {
		c.section.Notes = append(c.section.Notes, fmt.Sprintf("%s: its chart changes %s in crds/, which Flux will not apply without upgrade.crds: CreateReplace", release, text.Count(count, "CRD")))
	}
}

// appliedInPlaceOf returns the version of a CRD that the cluster has after the change. It is nil for a new one that is not applied.
func (c *comparison) appliedInPlaceOf(crd *object) *unstructured.Unstructured {
	if !crd.IsOutsideRelease || flux.IsHook(crd.Content) || !c.isUpgrade(crd.Manager) || c.before.state.nodes[crd.Manager].rendering == nil {
		return crd.Content
	}
	policy, _, _ := unstructured.NestedString(c.after.state.definitions[crd.Manager].Object, "spec", "upgrade", "crds")
	earlier := c.before.state.claims[crd.Key]
	i := slices.IndexFunc(earlier, func(e *object) bool { return e.Manager == crd.Manager && e.IsOutsideRelease })
	switch {
	case policy == "CreateReplace" || policy == "Create" && len(earlier) == 0:
		return crd.Content
	case len(earlier) == 0:
		return nil
	case i >= 0 && !reflect.DeepEqual(earlier[i].Content, crd.Content):
		return earlier[i].Content
	}
	return crd.Content
}
