package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// webhookRules returns the rules of the webhook's ClusterRole that concern the table's kinds.
func webhookRules() []string {
	tracked := kinds.Where(func(kind kinds.Kind) bool { return kind.Tracked })
	onlyRead := kinds.Where(func(kind kinds.Kind) bool { return !kind.Tracked && (kind.Manager || kind.HasImages()) })
	return slices.Concat(
		[]string{"# The tracked kinds. patch is for holds and expiry; policy.yaml confines it to those."},
		rules(tracked, "get, list, watch, patch"),
		[]string{"# Other managers, and operators' resources, for their inventories and their images."},
		rules(onlyRead, "get, list, watch"),
	)
}

// onCallRules returns the rules of the ClusterRole fluxguard-oncall that concern the table's kinds.
func onCallRules() []string {
	return slices.Concat(
		[]string{"# What the webhook reads, for status and previews."},
		rules(kinds.Where(func(kind kinds.Kind) bool { return kind.Tracked || kind.Manager || kind.HasImages() }), "get, list, watch"),
		[]string{"# To lock and pause Flux's objects, and to lock a Namespace. policy.yaml confines the patch to that."},
		rules(kinds.Where(func(kind kinds.Kind) bool { return kind.IsPausable() || kind.Group == "" && kind.Kind == "Namespace" }), "patch"),
	)
}

// rules returns one RBAC rule for each API group.
func rules(rows []kinds.Kind, verbs string) []string {
	resources := map[string][]string{}
	for _, kind := range rows {
		resources[kind.Group] = append(resources[kind.Group], kind.Resource)
	}
	var lines []string
	for _, group := range slices.Sorted(maps.Keys(resources)) {
		slices.Sort(resources[group])
		lines = append(lines,
			"- apiGroups: ["+cmp.Or(group, `""`)+"]",
			"  resources: ["+strings.Join(resources[group], ", ")+"]",
			"  verbs: ["+verbs+"]")
	}
	return lines
}

// viewerGroups returns Flux's API groups, which the role fluxguard-viewer may read.
func viewerGroups() []string {
	var lines []string
	for _, kind := range kinds.Where(kinds.Kind.IsPausable) {
		if line := "- " + kind.Group; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// pauseVariables returns the variables that tell the policy which pauses the webhook may set.
func pauseVariables() []string {
	annotations, groups := sets.New[string](), sets.New[string]()
	for _, kind := range kinds.Where(kinds.Kind.IsPausable) {
		if kind.Pause.Suspend {
			groups.Insert(kind.Group)
		} else {
			annotations.Insert(kind.Pause.Annotation)
		}
	}
	variable := func(name string, values sets.Set[string]) []string {
		return []string{"- name: " + name, `  expression: "['` + strings.Join(sets.List(values), "', '") + `']"`}
	}
	return append(variable("pauseAnnotations", annotations), variable("suspendGroups", groups)...)
}
