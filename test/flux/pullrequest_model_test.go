package flux_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
)

// slotModel is a repository that deploys a few ConfigMaps, the slots, each in another way.
type slotModel struct {
	versions versions
	// off has the managers and the switches that are absent.
	off map[string]bool
}

// The switches.
const (
	ignoring = ".sourceignore"
	pruning  = "prune"
	keeping  = "keep"
)

func slots() []string {
	return []string{"slot-plain", "slot-kept", "slot-variable", "slot-default", "slot-ignored", "slot-copied", "slot-merged", "slot-set", "slot-nested", "slot-release"}
}

func managersInOrder() []string {
	return []string{"ag/split", "rset/set", "ks/vars", "ks/child", "ks/copied", "ks/nested", "hr/app"}
}

func firstRepository() slotModel {
	r := slotModel{versions{}, map[string]bool{}}
	for _, slot := range slots() {
		r.versions[slot] = "v0"
	}
	return r
}

func (r slotModel) has(name string) bool {
	parents := map[string]string{"ks/nested": "rset/set", "ks/copied": "ag/split"}
	return !r.off[name] && !r.off[parents[name]]
}

func (r slotModel) changed(random *rand.Rand, version string) slotModel {
	next := slotModel{maps.Clone(r.versions), maps.Clone(r.off)}
	// These change by themselves: whether a Kustomization first gets its new spec or its new files is a race.
	if random.IntN(4) == 0 {
		name := []string{"ks/child", pruning}[random.IntN(2)]
		next.off[name] = !next.off[name]
		return next
	}
	for _, slot := range slots() {
		switch random.IntN(8) {
		case 0, 1:
			next.versions[slot] = version
		case 2:
			delete(next.versions, slot)
		}
	}
	for _, name := range []string{"ag/split", "rset/set", "hr/app", ignoring, keeping} {
		if random.IntN(5) == 0 {
			next.off[name] = !next.off[name]
		}
	}
	return next
}

// slot returns a slot's manifest, with VERSION in value replaced. It is empty for one that is absent.
func (r slotModel) slot(name, value, metadata string) string {
	if r.versions[name] == "" {
		return ""
	}
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: NS, name: %s, %s}\ndata:\n  v: %s\n", name, metadata, strings.ReplaceAll(value, "VERSION", r.versions[name]))
}

func (r slotModel) tree() tree {
	when := func(name, text string) string {
		if r.has(name) {
			return text
		}
		return ""
	}
	const keep = "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}"
	child := strings.Replace(kustomization("child", "repo"), "prune: true", fmt.Sprint("prune: ", r.has(pruning)), 1) + takesVariables
	copied := strings.Replace(kustomization("copied", "part"), "OCIRepository", "ExternalArtifact", 1)
	set := resourceSet("set", r.slot("slot-set", "<< inputs.v >>", "")+kustomization("nested", "repo")) + "  inputsFrom: [{name: static}]\n"
	provider := "---\n{apiVersion: fluxcd.controlplane.io/v1, kind: ResourceSetInputProvider, metadata: {name: static, namespace: NS}," +
		" spec: {type: Static, defaultValues: {v: x" + r.versions["slot-set"] + "}}}\n"
	split := `---
apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: {name: split, namespace: NS}
spec:
  sources: [{alias: repo, kind: OCIRepository, name: repo}]
  artifacts:
  - name: part
    copy:
    - {from: "@repo/parts/**", to: "@artifact/copied/", exclude: [draft.yaml]}
    - {from: "@repo/over.yaml", to: "@artifact/copied/merged.yaml", strategy: Merge}
`
	return tree{
		"apps": kustomization("apps", "repo") + kustomization("vars", "repo") + provider + when("ks/child", child) + when("ag/split", split+copied) +
			when("rset/set", set) + when("hr/app", helmRelease(configMap("NS", "released")+r.slot("slot-release", "VERSION", when(keeping, "annotations: {helm.sh/resource-policy: keep}")))),
		"vars": "---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: vars}, data: {v: x" + r.versions["slot-variable"] + "}}\n",
		"child": configMap("NS", "child") + r.slot("slot-plain", "VERSION", "") + r.slot("slot-kept", "VERSION", when(keeping, keep)) +
			r.slot("slot-variable", "${v}", "") + r.slot("slot-default", "${unset:=VERSION}", ""),
		"child/drafts/all.yaml": configMap("NS", "drafts") + r.slot("slot-ignored", "VERSION", ""),
		".sourceignore":         "*.md\n" + when(ignoring, "/child/drafts/\n"),
		"nested":                configMap("NS", "nested") + r.slot("slot-nested", "VERSION", ""),
		"parts":                 configMap("NS", "parts") + r.slot("slot-copied", "VERSION", ""),
		"parts/draft.yaml":      "not a manifest",
		"parts/merged.yaml":     "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, name: slot-merged}, data: {v: base}}",
		"over.yaml":             "data: {v: x" + r.versions["slot-merged"] + "}",
	}
}
