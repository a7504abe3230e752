package main

import (
	"slices"

	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// onCallRules returns the rules of the ClusterRole fluxguard-oncall that concern the table's kinds.
func onCallRules() []string {
	return slices.Concat(
		[]string{"# What the webhook reads, for status and previews."},
		rules(kinds.Where(func(kind kinds.Kind) bool { return kind.Tracked || kind.Manager || kind.HasImages() }), "get, list, watch"),
		[]string{"# To lock and pause Flux's objects, and to lock a Namespace. policy.yaml confines the patch to that."},
		rules(kinds.Where(func(kind kinds.Kind) bool { return kind.IsPausable() || kind.Group == "" && kind.Kind == "Namespace" }), "patch"),
	)
}
