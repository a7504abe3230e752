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
		c.after.state.claims[k] = slices.DeleteFunc(claims, func(o *object) bool {
			release := c.before.state.nodes[o.Manager]
			if !o.IsOutsideRelease || flux.IsHook(o.Content) || !c.isUpgrade(o.Manager) || release.rendering == nil {
				return false
			}
			policy, _, _ := unstructured.NestedString(c.after.state.definitions[o.Manager].Object, "spec", "upgrade", "crds")
			earlier := c.before.state.claims[k]
			switch {
			case policy == "CreateReplace" || policy == "Create" && len(earlier) == 0:
				return false
			case len(earlier) == 0:
				leftOut[o.Manager]++
				return true
			}
			if i := slices.IndexFunc(earlier, func(e *object) bool { return e.Manager == o.Manager && e.IsOutsideRelease }); i >= 0 && !reflect.DeepEqual(earlier[i].Content, o.Content) {
				o.Content = earlier[i].Content
				leftOut[o.Manager]++
			}
			return false
		})
		if len(c.after.state.claims[k]) == 0 {
			delete(c.after.state.claims, k)
		}
	}
	for release, count := range leftOut {
		c.section.Notes = append(c.section.Notes, fmt.Sprintf("%s: its chart changes %s in crds/, which Flux will not apply without upgrade.crds: CreateReplace", release, text.Count(count, "CRD")))
	}
}
