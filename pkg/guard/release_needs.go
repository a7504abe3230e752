package guard

import (
	"context"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// ManifestNeeds is how much of a manifest [Guard.JudgeRelease] needs. The rest need not be parsed.
type ManifestNeeds struct {
	// Word reports whether a document with this word is needed whole.
	Word func(word string) bool
	// EveryObject is true when the other documents are needed too, though not their spec.
	EveryObject bool
}

// ManifestNeeds returns what is needed of a release in a namespace, as the cluster is now.
func (g *Guard) ManifestNeeds(ctx context.Context, releaseNamespace string) (ManifestNeeds, error) {
	words := map[string]bool{}
	for _, kind := range kinds.Where(func(kind kinds.Kind) bool { return kind.OneOwner }) {
		words[kind.Kind] = true
	}
	for _, drop := range g.dropsOfOtherClusters() {
		words[lastWord(drop.Dropped().Name)] = true
	}
	mayBeFrozen := g.anyFreezeHoldsFlux(g.Now())
	for _, lock := range g.Cluster.Locks() {
		words[lastWord(lock.Object.Name)] = true
		mayBeFrozen = mayBeFrozen || lock.Object == objmeta.NamespaceID(releaseNamespace)
	}
	if mayBeFrozen {
		for _, kind := range kinds.Where(func(kind kinds.Kind) bool { return kind.Frozen }) {
			words[kind.Kind] = true
		}
	}

	list, err := g.Cluster.Poison(ctx, nil)
	if err != nil {
		return ManifestNeeds{}, err
	}
	if list.hasUnwritten {
		for _, kind := range g.Kinds.WithImages() {
			words[kind.Kind] = true
		}
	}
	return g.withFrozenNamespaces(ctx, releaseNamespace, ManifestNeeds{
		Word:        func(word string) bool { return words[word] || len(list.byWord[word]) > 0 },
		EveryObject: g.OwnAllKinds,
	}), nil
}

// IsWordSeparator says how a manifest splits into the words of [ManifestNeeds].
func IsWordSeparator(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '.' && r != '_'
}

// lastWord is for a name with separators, such as system:aggregate-to-view, a repository or a digest.
func lastWord(name string) string {
	name = strings.TrimRightFunc(name, IsWordSeparator)
	return name[len(strings.TrimRightFunc(name, func(r rune) bool { return !IsWordSeparator(r) })):]
}
