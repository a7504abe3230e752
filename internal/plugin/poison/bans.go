package poison

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Bans are the entries that apply in one Namespace.
type Bans []*guard.Poison

// BansIn reads the entries that apply in a Namespace. One that may not be read is taken to have no labels.
func BansIn(ctx context.Context, c *verb.Cluster, namespace string) (Bans, error) {
	ctx = c.Client.Snapshot(ctx, objmeta.NamespaceID(namespace))
	entries, _, err := readEntries(ctx, c)
	if err != nil {
		return nil, err
	}
	var labels map[string]string
	if obj, _ := c.Client.Get(ctx, objmeta.NamespaceID(namespace)); obj != nil {
		labels = obj.GetLabels()
	}
	return slices.DeleteFunc(entries, func(entry *guard.Poison) bool { return !entry.AppliesIn(labels) }), nil
}

// readEntries leaves out those that are malformed, which ban nothing, and says what is wrong with each.
func readEntries(ctx context.Context, c *verb.Cluster) (entries []*guard.Poison, malformed []string, err error) {
	store, err := NewStore(c)
	if err != nil {
		return nil, nil, err
	}
	list, err := store.List(ctx)
	for _, entry := range list.Items {
		if parsed, err := guard.ParsePoison(&entry); err == nil {
			entries = append(entries, parsed)
		} else {
			malformed = append(malformed, fmt.Sprintf("PoisonImage/%s is malformed, so nothing was compared with it: %v", entry.Name, err))
		}
	}
	return entries, malformed, err
}

// Cover reports whether an image is banned at a time.
func (b Bans) Cover(image string, at time.Time) bool {
	return slices.ContainsFunc(b, func(entry *guard.Poison) bool { return entry.Active(at) && bans(entry, image) })
}

func bans(entry *guard.Poison, image string) bool {
	ref, err := guard.ParseReference(image)
	return err == nil && entry.Matches(ref)
}
