package kube

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Kind is a kind that the cluster can list.
type Kind struct {
	schema.GroupKind
	Namespaced bool
}

// GroupKinds drops the scopes of some kinds.
func GroupKinds(kinds []Kind) []schema.GroupKind {
	groupKinds := make([]schema.GroupKind, len(kinds))
	for i, kind := range kinds {
		groupKinds[i] = kind.GroupKind
	}
	return groupKinds
}

// ListableKinds returns every kind that can be listed and changed, but Events.
// An API group that does not answer is in unavailable, and hides no other.
func ListableKinds(client discovery.DiscoveryInterface) (kinds []Kind, unavailable []error, err error) {
	lists, err := client.ServerPreferredResources()
	if partial, isPartial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); isPartial {
		for group, cause := range partial.Groups {
			unavailable = append(unavailable, fmt.Errorf("API %s is unavailable: %w", group, cause))
		}
	} else if err != nil {
		return nil, nil, err
	}
	for _, list := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "patch"}}, lists) {
		for _, resource := range list.APIResources {
			if resource.Kind != "Event" && !strings.Contains(resource.Name, "/") {
				kinds = append(kinds, Kind{schema.FromAPIVersionAndKind(list.GroupVersion, resource.Kind).GroupKind(), resource.Namespaced})
			}
		}
	}
	slices.SortFunc(kinds, func(a, b Kind) int { return strings.Compare(a.String(), b.String()) })
	return kinds, unavailable, nil
}
