// Package survey answers the plugin's questions about ownership, from what
// the user may read. What it could not read is a gap, never a clean result.
package survey

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Survey is a cluster's managers. It implements owners.Directory.
type Survey struct {
	client *kube.Client
	tools  owners.Tools

	managers map[objmeta.Ref]*flux.Manager
	byUID    map[types.UID]*flux.Manager
	listing  map[objmeta.ID][]*flux.Manager
	stalled  map[objmeta.Ref][]*flux.Manager
	// listed has the kinds of which every manager is known, and fetched the
	// single managers of other kinds that were looked for.
	listed  map[string]bool
	fetched map[objmeta.Ref]bool
	// unserved has the kinds of manager that have no CRD here.
	unserved map[string]bool
	mu       sync.Mutex
	gaps     map[string]bool
}

// Options say how to take a survey.
type Options struct {
	// Namespace is where to look if the whole cluster may not be listed.
	Namespace string
	// Paged spares the API server at the cost of more requests.
	Paged bool
	// WithReleases also reads Helm's releases, in Namespace or, if that is empty, in all.
	WithReleases bool
}

func newSurvey(client *kube.Client, tools owners.Tools) *Survey {
	return &Survey{
		client: client, tools: tools,
		managers: map[objmeta.Ref]*flux.Manager{}, byUID: map[types.UID]*flux.Manager{},
		listing: map[objmeta.ID][]*flux.Manager{}, stalled: map[objmeta.Ref][]*flux.Manager{},
		listed: map[string]bool{}, fetched: map[objmeta.Ref]bool{}, unserved: map[string]bool{}, gaps: map[string]bool{},
	}
}

// Take lists every manager that it may.
func Take(ctx context.Context, client *kube.Client, tools owners.Tools, options Options) (*Survey, error) {
	s := newSurvey(client, tools)
	var releases latestReleases
	var listing sync.WaitGroup
	if options.WithReleases {
		listing.Go(func() { releases = s.listReleases(ctx, options.Namespace, "owner=helm") })
	}
	var failure error
	parallel.InOrder(client.InFlight(), flux.ManagerKinds(), func(kind flux.ManagerKind, awaitTurn func()) {
		var managers []*flux.Manager
		collect := func(obj *unstructured.Unstructured) { managers = append(managers, flux.ReadManager(obj)) }
		_, unmapped := client.Mapper.RESTMapping(kind.GroupKind)
		query := kube.Query{Kind: kind.GroupKind, Whole: !options.Paged}
		err := client.Each(ctx, query, collect)
		if kube.IsAboutOneKind(err) {
			s.gap("could not list %s in all namespaces: %s", kind.Resource, cause(err))
			if query.Namespace = options.Namespace; query.Namespace != "" {
				_ = client.Each(ctx, query, collect) // the gap above covers this too
			}
		}

		awaitTurn()
		s.unserved[kind.Kind], s.listed[kind.Kind] = meta.IsNoMatchError(unmapped), err == nil
		for _, m := range managers {
			s.add(m)
		}
		if err != nil && !kube.IsAboutOneKind(err) && failure == nil {
			failure = fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
	})
	if listing.Wait(); failure != nil {
		return nil, failure
	}
	if options.WithReleases {
		s.listed[flux.Helm] = s.addReleases(ctx, releases) && options.Namespace == ""
	}
	return s, nil
}

func cause(err error) string {
	if apierrors.IsForbidden(err) {
		return "forbidden"
	}
	return err.Error()
}

func (s *Survey) add(m *flux.Manager) {
	s.managers[m.Ref()], s.byUID[m.UID] = m, m
	if damage := m.Inventory.Damage(); damage != nil {
		s.gap("the inventory of %s is malformed: %v", m.Ref(), damage)
	}
	if m.Remote {
		return
	}
	s.index(m)
	for _, contest := range guard.ContestsOf(m) {
		s.stalled[contest.Object] = append(s.stalled[contest.Object], m)
	}
}

func (s *Survey) index(m *flux.Manager) {
	for id := range m.Inventory.All() {
		s.listing[id] = append(s.listing[id], m)
	}
}

func (s *Survey) gap(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gaps[fmt.Sprintf(format, args...)] = true
}

// Gaps says what could not be read or judged.
func (s *Survey) Gaps() []string { return slices.Sorted(maps.Keys(s.gaps)) }

// All returns the managers that are known, in order.
func (s *Survey) All() []*flux.Manager {
	return slices.SortedFunc(maps.Values(s.managers), func(a, b *flux.Manager) int { return strings.Compare(a.ID.String(), b.ID.String()) })
}

// Manager returns a manager by name, or nil.
func (s *Survey) Manager(ref objmeta.Ref) *flux.Manager { return s.managers[ref] }

// Find implements owners.Directory.
func (s *Survey) Find(claim owners.Claim) (*flux.Manager, bool) {
	mustBeHere := claim.Verifiable() || claim.Owner.Kind == flux.Helm
	wasListed := mustBeHere && s.listed[claim.Owner.Kind]
	searched := wasListed || s.fetched[claim.Owner]
	m := s.managers[claim.Owner]
	switch {
	case claim.UID != "":
		m = s.byUID[claim.UID]
	case m == nil && claim.Owner.Kind == flux.Application:
		for _, candidate := range s.managers {
			if claim.Is(candidate) {
				return candidate, true
			}
		}
	}
	if m == nil || !claim.Is(m) {
		return nil, searched
	}
	return m, true
}

// Listing implements owners.Directory.
func (s *Survey) Listing(id objmeta.ID) []*flux.Manager { return s.listing[id] }

// Stalled implements owners.Directory.
func (s *Survey) Stalled(id objmeta.ID) []*flux.Manager { return s.stalled[id.Ref()] }

// Dependants returns the managers that wait for one through dependsOn, at any depth.
func (s *Survey) Dependants(ref objmeta.Ref) []objmeta.Ref {
	waiting := []objmeta.Ref{ref}
	for i := 0; i < len(waiting); i++ {
		for other, m := range s.managers {
			if slices.Contains(m.DependsOn, waiting[i]) && !slices.Contains(waiting, other) {
				waiting = append(waiting, other)
			}
		}
	}
	waiting = waiting[1:]
	slices.SortFunc(waiting, func(a, b objmeta.Ref) int { return strings.Compare(a.String(), b.String()) })
	return waiting
}

// assess says who owns an object. It counts the contest that is recorded on the object, which outlasts the claimant's Ready condition.
func (s *Survey) assess(obj objmeta.Object) owners.Assessment {
	contest, recorded := guard.RecordedContest(obj)
	if m := s.managers[contest.Claimant]; recorded && m != nil && !m.Ready {
		return s.tools.Assess(obj, withStall{s, m})
	}
	return s.tools.Assess(obj, s)
}

type withStall struct {
	*Survey
	claimant *flux.Manager
}

func (w withStall) Stalled(id objmeta.ID) []*flux.Manager {
	if stalled := w.Survey.Stalled(id); slices.Contains(stalled, w.claimant) {
		return stalled
	}
	return append(slices.Clone(w.Survey.Stalled(id)), w.claimant)
}
