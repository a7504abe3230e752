package desired

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/ssa/jsondiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

const detectionKey = "helm.toolkit.fluxcd.io/driftDetection"

// ignoreRules reads a Kustomization's spec.ignore or a HelmRelease's
// spec.driftDetection.ignore. The manager may be nil.
func ignoreRules(manager *unstructured.Unstructured) (jsondiff.CompiledIgnoreRules, error) {
	if manager == nil {
		return nil, nil
	}
	type rule struct {
		Paths  []string
		Target *jsondiff.Selector
	}
	spec, err := render.Spec[struct {
		Ignore         []rule
		DriftDetection struct{ Ignore []rule }
	}](manager)
	if err != nil {
		return nil, err
	}
	var rules []jsondiff.IgnoreRule
	for _, r := range append(spec.Ignore, spec.DriftDetection.Ignore...) {
		// Rules without a target would share one key, and the last would win.
		rules = append(rules, jsondiff.IgnoreRule{Paths: r.Paths, Selector: cmp.Or(r.Target, &jsondiff.Selector{})})
	}
	return jsondiff.CompileIgnoreRules(rules)
}

// Ignored reports whether the manager's ignore rules exclude a field, or with the pointer "" the whole object.
func (p *Pair) Ignored(pointer string) bool {
	for selector, paths := range p.Manager.ignore {
		if under(pointer, paths...) && selector.MatchUnstructured(p.Wanted) {
			return true
		}
	}
	return false
}

// under reports whether a JSON pointer is one of some parents, or is below one.
func under(pointer string, parents ...string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool {
		return pointer == parent || strings.HasPrefix(pointer, parent+"/")
	})
}

// WhyNotApplied says why Flux neither applies nor prunes the object. It is empty if Flux does.
func (p *Pair) WhyNotApplied() string {
	switch {
	case p.Manager.ID.Kind != flux.Kustomization:
		return ""
	case p.Live != nil && HasSwitch(p.Wanted, flux.SSAKey, "IfNotPresent"):
		return "it has " + flux.SSAKey + "=IfNotPresent"
	case p.HasSwitch(flux.SkipKey, "disabled"):
		return "it has " + flux.SkipKey + "=disabled"
	case p.HasSwitch(flux.SSAKey, "Ignore"):
		return "it has " + flux.SSAKey + "=Ignore"
	}
	return ""
}

// WhyDriftIsIgnored says why Flux does not correct the object's drift. It is empty if nothing opts the object out.
// Helm's opt-outs stop only that: an upgrade still writes the object.
func (p *Pair) WhyDriftIsIgnored() string {
	switch notApplied := p.WhyNotApplied(); {
	case notApplied != "":
		return notApplied
	case p.Manager.IsHelm() && p.HasSwitch(detectionKey, "disabled"):
		return "it has " + detectionKey + "=disabled"
	case p.Ignored(""):
		return "an ignore rule excludes it"
	}
	return ""
}

// KeepsOthersFields reports whether the object tells Flux not to remove what kubectl has added.
func (p *Pair) KeepsOthersFields() bool { return p.HasSwitch(flux.SSAKey, "Merge") }

// HasSwitch reports whether the wanted or the live object has one of Flux's switches.
func (p *Pair) HasSwitch(key, value string) bool {
	return HasSwitch(p.Wanted, key, value) || !p.IsOptedOutByHand && HasSwitch(p.Live, key, value)
}

// AddedOptOuts returns the switches that hide the object's drift from Flux, and that others than its manager have set.
func (p *Pair) AddedOptOuts() []compare.Difference {
	var optOuts [][2]string
	switch {
	case p.Manager.IsHelm():
		optOuts = [][2]string{{detectionKey, "disabled"}}
	case p.Manager.ID.Kind == flux.Kustomization:
		optOuts = [][2]string{{flux.SkipKey, "disabled"}, {flux.SSAKey, "Ignore"}, {flux.SSAKey, "Merge"}}
	}
	var added []compare.Difference
	for _, optOut := range optOuts {
		key, value := optOut[0], optOut[1]
		if !HasSwitch(p.Live, key, value) || HasSwitch(p.Wanted, key, value) {
			continue
		}
		// An annotation comes before a label, which may be a hold's.
		foreign := compare.Foreign(p.Live, p.Manager.FieldManager)
		if i := slices.IndexFunc(foreign, func(d compare.Difference) bool { return isOwnMetadata(d) && metadataKey(d) == key }); i >= 0 {
			added = append(added, foreign[i])
		}
	}
	return added
}

func isOwnMetadata(d compare.Difference) bool { return strings.HasPrefix(d.Pointer, "/metadata/") }

// HasSwitch is [flux.HasSwitch], but it ignores the skip label that a hold has set, or no locked object would be compared.
func HasSwitch(object *unstructured.Unstructured, key, value string) bool {
	return flux.HasSwitch(object, key, value) && (key != flux.SkipKey || flux.IsSkippedWithoutHold(object))
}
