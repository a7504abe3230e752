package hold

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// A ban has one item in the exclusionList of each ImageRepository of its image: ^(?P<fluxguard_BAN_IMAGES>TAG|TAG)$.
// The name of the group has a hash of the ban's name, by which the item is found, and a hash of the images that the ban names.

func (r *Reconciler) isExcluding(obj *unstructured.Unstructured) bool {
	ban, _ := guard.ReadPoison(obj) // A malformed entry bans nothing.
	return ban != nil && ban.Excludes && ban.Active(r.Now()) && obj.GetDeletionTimestamp() == nil
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

func exclusionPrefix(name string) string { return "^(?P<fluxguard_" + shortHash(name) + "_" }

func (p *planner) planBan(ctx context.Context, obj *unstructured.Unstructured) error {
	if !p.plan.inForce {
		return p.Client.Each(ctx, kube.Query{Kind: flux.ImageKind(flux.ImageRepository), Labels: v1alpha1.ExcludesLabel}, func(repository *unstructured.Unstructured) {
			p.plan.seen[objmeta.IDOf(repository)] = repository
		})
	}
	ban, _ := guard.ReadPoison(obj) // It is in force, so it can be read.
	_, err := p.planExclusions(ctx, ban)
	return err
}

// planExclusions returns the policies that select from the ImageRepositories that get an exclusion.
func (p *planner) planExclusions(ctx context.Context, ban *guard.Poison) (concerned []*flux.Selection, err error) {
	selections := map[objmeta.ID][]*flux.Selection{}
	err = p.Client.Each(ctx, kube.Query{Kind: flux.ImageKind(flux.ImagePolicy)}, func(policy *unstructured.Unstructured) {
		selection := flux.SelectionOf(policy)
		selections[selection.Repository] = append(selections[selection.Repository], selection)
	})
	if err != nil {
		return nil, fmt.Errorf("listing ImagePolicies: %w", err)
	}
	err = p.Client.Each(ctx, kube.Query{Kind: flux.ImageKind(flux.ImageRepository)}, func(repository *unstructured.Unstructured) {
		id := objmeta.IDOf(repository)
		item := exclusionFor(ban, repository, selections[id])
		if item == "" {
			return
		}
		p.plan.seen[id], concerned = repository, append(concerned, selections[id]...)
		p.plan.hold(repository, flux.Excludes, 0).exclusion = item
		p.holdExclusionsAgainstGit(ban, repository)
	})
	if err != nil {
		return nil, fmt.Errorf("listing ImageRepositories: %w", err)
	}
	return concerned, nil
}

// exclusionFor returns a ban's item for an ImageRepository, or "" if the repository has no tag that is known to be banned.
// A range or a digest is no regular expression, so the item gains each banned tag that comes to light.
func exclusionFor(ban *guard.Poison, repository *unstructured.Unstructured, selections []*flux.Selection) string {
	image, newest := flux.ScanOf(repository)
	scanned, err := guard.ParseReference(image)
	if err != nil {
		return ""
	}
	prefix, tags := exclusionPrefix(ban.Name)+shortHash(ban.Images())+">", sets.New[string]()
	for _, item := range flux.ExclusionsOf(repository) {
		if earlier, isOurs := strings.CutPrefix(item, prefix); isOurs {
			tags.Insert(strings.Split(strings.TrimSuffix(earlier, ")$"), "|")...)
		}
	}
	var seen []guard.Reference
	if pattern := ban.TagPattern(); pattern != "" && ban.Covers(scanned.Repository) {
		tags.Insert(pattern)
	} else {
		for _, tag := range newest {
			seen = append(seen, guard.Reference{Repository: scanned.Repository, Tag: tag})
		}
	}
	for _, selection := range selections {
		if selected, err := guard.ParseReference(selection.Image); err == nil {
			seen = append(seen, selected)
		}
	}
	for _, ref := range seen {
		isInPattern, _ := path.Match(ban.Tag, ref.Tag)
		if isExcluded := isInPattern && tags.Has(ban.TagPattern()); ban.Matches(ref) && !isExcluded {
			tags.Insert(regexp.QuoteMeta(ref.Tag))
		}
	}
	if tags.Len() == 0 {
		return ""
	}
	return prefix + strings.Join(sets.List(tags), "|") + ")$"
}

// holdExclusionsAgainstGit has a Kustomization pass over an ImageRepository whose exclusions it declares, and would restore.
func (p *planner) holdExclusionsAgainstGit(ban *guard.Poison, repository *unstructured.Unstructured) {
	isDeclared := slices.ContainsFunc(objmeta.EntriesOf(repository), func(entry objmeta.Entry) bool {
		return entry.IsApply && entry.Has("f:spec", "f:exclusionList")
	})
	// Once the list has an item of a ban, it is no longer Flux's field.
	holds, _ := readHolds(repository)
	wasDeclared := slices.ContainsFunc(flux.CausesOf(holds.Skip), func(cause flux.HoldCause) bool { return cause.Kind == flux.ForBan })
	for _, owner := range p.fluxOwners(repository) {
		switch {
		case owner.Kind == flux.Kustomization && (isDeclared || wasDeclared):
			p.plan.hold(repository, flux.Skip, 0).SkippedBy = owner
		case isDeclared:
			why := fmt.Sprintf("it declares the exclusions of %s, and takes out those of PoisonImage/%s each time that it applies", objmeta.IDOf(repository), ban.Name)
			p.plan.cannotHold(Unheld{Manager: owner, Why: why})
		}
	}
}

// exclusionEdit sets or lifts a ban's item together with its hold.
func exclusionEdit(cause flux.HoldCause, step *Step) kube.Edit {
	return func(repository *unstructured.Unstructured) error {
		exclusions := flux.ExclusionsOf(repository)
		i := slices.IndexFunc(exclusions, func(item string) bool { return strings.HasPrefix(item, exclusionPrefix(cause.Object.Name)) })
		switch {
		case step.exclusion == "" && i >= 0:
			exclusions = slices.Delete(exclusions, i, i+1)
		case i >= 0:
			exclusions[i] = step.exclusion
		case step.exclusion != "" && len(exclusions) >= flux.MaxExclusions:
			return fmt.Errorf("its exclusionList is full: Flux takes %d items", flux.MaxExclusions)
		case step.exclusion != "":
			exclusions = append(exclusions, step.exclusion)
		}
		if err := unstructured.SetNestedStringSlice(repository.Object, exclusions, "spec", "exclusionList"); err != nil {
			return err
		}
		return setSwitches(repository, cause, step.Switches)
	}
}
