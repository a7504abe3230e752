package match

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

// NewNamespaceWebhook gets the Namespaces that are created. They have no label of ours yet, so it has a [NamespaceFilter].
const NewNamespaceWebhook = "freeze-new-namespace.fluxguard.io"

// NamespaceFilter returns a match condition that is true of a Namespace that one of the Freezes selects.
func NamespaceFilter(freezes guard.Freezes) string {
	var selectors []string
	for _, freeze := range freezes {
		tests := []string{"true"}
		for _, requirement := range freeze.Requirements() {
			tests = append(tests, meets(requirement))
		}
		selectors = append(selectors, strings.Join(tests, " && "))
	}
	slices.Sort(selectors)
	if filter := anyOf(slices.Compact(selectors)...); len(filter) <= maxFilterBytes {
		return filter
	}
	return "true"
}

func meets(requirement labels.Requirement) string {
	label := "object." + label(requirement.Key())
	isListed := fmt.Sprintf("%s.optMap(value, value in %s).orValue(false)", label, listOf(requirement.Values().List()))
	switch requirement.Operator() {
	case selection.Exists:
		return label + ".hasValue()"
	case selection.DoesNotExist:
		return "!" + label + ".hasValue()"
	case selection.NotIn, selection.NotEquals:
		return "!" + isListed
	}
	return isListed
}

func listOf(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
