package history

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// disputed ends the name of the entry for a second claim on a change. Entries cannot be rewritten, so it stands beside the first.
const disputed = "-disputed"

// Store reads and writes the entries of a cluster.
type Store struct{ Client *kube.Client }

func query() kube.Query {
	return kube.Query{Kind: v1alpha1.GroupVersion().WithKind("HistoryEntry").GroupKind(), Namespace: match.Namespace}
}

func (s Store) entries() dynamic.ResourceInterface {
	return s.Client.Dynamic.Resource(v1alpha1.GroupVersion().WithResource("historyentries")).Namespace(match.Namespace)
}

// Add stores a fact, and returns it as stored. It is no news if any replica has stored it before. If it is a change, and that was
// with another author, the fact is stored once more, as unverified, and [Store.Read] then marks the first entry.
func (s Store) Add(ctx context.Context, fact Fact) (_ Fact, isNews bool, err error) {
	if isNews, err = s.create(ctx, fact); isNews || err != nil || !strings.HasPrefix(fact.Name, changePrefix) {
		return fact, isNews, err
	}
	err = s.each(ctx, fields.OneTermEqualSelector("metadata.name", fact.Name).String(), func(first *v1alpha1.HistoryEntry) {
		if first.Spec.User != fact.User || first.Spec.Manager != fact.Manager {
			fact.Name, fact.Unverified, fact.Time = fact.Name+disputed, true, first.Spec.Time // They are pruned together.
		}
	})
	if err == nil && fact.Unverified {
		isNews, err = s.create(ctx, fact)
	}
	return fact, isNews, err
}

// create reports whether the fact's name was free.
func (s Store) create(ctx context.Context, fact Fact) (isNews bool, err error) {
	entry := &v1alpha1.HistoryEntry{ObjectMeta: metav1.ObjectMeta{Name: fact.Name}, Spec: fact.Fact}
	entry.SetGroupVersionKind(query().Kind.WithVersion(v1alpha1.GroupVersion().Version))
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(entry)
	if err == nil {
		_, err = s.entries().Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
	}
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}

// each visits the entries that a field selector selects, and with an empty one all.
func (s Store) each(ctx context.Context, selector string, visit func(*v1alpha1.HistoryEntry)) error {
	selected := query()
	selected.Fields = selector
	var damage error
	err := s.Client.Each(ctx, selected, func(obj *unstructured.Unstructured) {
		var entry v1alpha1.HistoryEntry
		damage = errors.Join(damage, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry))
		visit(&entry)
	})
	return errors.Join(err, damage)
}

// Filter selects facts. The zero value selects all.
type Filter struct {
	// Object, if set, is the only one.
	Object objmeta.ID
	// Namespace, if set, selects its objects, itself, and the bans and Freezes, which may concern any namespace.
	Namespace string
	Since     time.Time
}

func (f Filter) selects(fact v1alpha1.Fact) bool {
	id := ObjectOf(fact)
	switch {
	case fact.Action == v1alpha1.Ending || fact.Time.Time.Before(f.Since): // That entry only keeps its notification from being sent twice.
		return false
	case fact.Action == v1alpha1.Dropped && id == objmeta.ID{}:
		return true
	case fact.Action == v1alpha1.Dropped && f.Object != objmeta.ID{}:
		return fact.Object == shareOf(v1alpha1.Fact{Object: v1alpha1.FactObject(f.Object)}).of
	case f.Object != objmeta.ID{}:
		return id == f.Object
	}
	return f.Namespace == "" || id.Home() == f.Namespace || id.Group == v1alpha1.Group
}

// Read returns facts, the oldest first. A fact with the action Dropped says that some which the filter would select are missing.
func (s Store) Read(ctx context.Context, filter Filter) ([]v1alpha1.Fact, error) {
	if _, err := s.Client.Mapper.RESTMapping(query().Kind); meta.IsNoMatchError(err) {
		return nil, errors.New("the cluster keeps no history: install or upgrade fluxguard first")
	}
	facts, places := []v1alpha1.Fact{}, map[string]int{}
	err := s.each(ctx, "", func(entry *v1alpha1.HistoryEntry) {
		name := strings.TrimSuffix(entry.Name, disputed)
		if i, isKnown := places[name]; isKnown {
			facts[i].Unverified = true
		} else if filter.selects(entry.Spec) {
			places[name], facts = len(facts), append(facts, entry.Spec)
		}
	})
	if apierrors.IsForbidden(err) {
		return nil, errors.New("you may not read the history, which needs the ClusterRole fluxguard-viewer in " + match.Namespace)
	}
	slices.SortStableFunc(facts, func(a, b v1alpha1.Fact) int { return a.Time.Compare(b.Time.Time) })
	return facts, err
}
