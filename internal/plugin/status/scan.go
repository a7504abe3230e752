package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/freeze"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// scan is what one list of each kind has shown.
type scan struct {
	client    *kube.Client
	kinds     kinds.Extra
	tracks    func(schema.GroupKind) bool
	namespace string

	mu sync.Mutex
	// marked have one of fluxguard's labels.
	marked []objmeta.Object
	// managers also has Flux's sources and other objects that can be suspended.
	managers   []*flux.Manager
	entries    []*guard.Poison
	namespaces map[string]map[string]string
	// homes are the Namespaces themselves.
	homes   []metav1.Object
	freezes guard.Freezes
	census  *poison.Census
	// sources are the GitRepositories and OCIRepositories, and selections what the ImagePolicies select.
	sources    []*unstructured.Unstructured
	selections []*flux.Selection
	// unreadable are the kinds that could not be listed, and confined those that could be only in the namespace.
	unreadable, confined []string
	gaps                 []string
}

func scanCluster(ctx context.Context, c *verb.Cluster, namespace string) (*scan, error) {
	served, gaps, err := c.Kinds()
	if err != nil {
		return nil, err
	}
	s := &scan{client: c.Client, kinds: c.ImageKinds, tracks: c.Tracks, namespace: namespace, gaps: gaps, namespaces: map[string]map[string]string{}}
	// The workloads wait for the bans and the Namespaces, which say what to look for in them.
	isWorkload := func(kind kube.Kind) bool { return s.kinds.Of(kind.GroupKind).HasImages() }
	precedesWorkloads := func(kind kube.Kind) bool {
		return isPoisonImage(s.kinds.Of(kind.GroupKind)) || kind.GroupKind == objmeta.NamespaceID("").GroupKind()
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return s.listAll(ctx, served, func(kind kube.Kind) bool { return !isWorkload(kind) && !precedesWorkloads(kind) })
	})
	group.Go(func() error {
		if err := s.listAll(ctx, served, precedesWorkloads); err != nil {
			return err
		}
		s.census = poison.NewCensus(s.entries, s.kinds, s.namespaces)
		return s.listAll(ctx, served, isWorkload)
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, source := range s.sources {
		if source.GetKind() == flux.OCIRepository && (namespace == "" || source.GetNamespace() == namespace) {
			s.census.AddSource(source)
		}
	}
	slices.SortFunc(s.marked, func(a, b objmeta.Object) int { return cmp.Compare(objmeta.IDOf(a).String(), objmeta.IDOf(b).String()) })
	slices.SortFunc(s.managers, func(a, b *flux.Manager) int { return cmp.Compare(a.ID.String(), b.ID.String()) })
	s.explainGaps()
	return s, nil
}

func (s *scan) listAll(ctx context.Context, served []kube.Kind, isChosen func(kube.Kind) bool) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.client.InFlight())
	for _, kind := range served {
		if !isChosen(kind) {
			continue
		}
		group.Go(func() error {
			err := s.list(ctx, kind)
			if !kube.IsAboutOneKind(err) {
				return err
			}
			if !apierrors.IsForbidden(err) || s.mustSee(kind) {
				s.locked(func() { s.unreadable = append(s.unreadable, kind.Kind) })
			}
			return nil
		})
	}
	return group.Wait()
}

// mustSee is true for the kinds that the webhook reads. The others, such as Secrets, count only where the user may list them:
// no role short of a cluster admin's lists them all, and a lock on one that gets in Flux's way shows in the stalled manager.
func (s *scan) mustSee(kind kube.Kind) bool {
	row := s.kinds.Of(kind.GroupKind)
	return s.tracks(kind.GroupKind) || row.HasImages() || isPoisonImage(row) || kind.GroupKind == freeze.Kind()
}

func (s *scan) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// list reads whole objects only where their specs matter. No one selector finds all of fluxguard's labels.
func (s *scan) list(ctx context.Context, kind kube.Kind) error {
	row, query := s.kinds.Of(kind.GroupKind), kube.Query{Kind: kind.GroupKind, Namespace: s.namespace}
	whole := func(obj *unstructured.Unstructured) { s.locked(func() { s.addWhole(obj, row) }) }
	switch {
	case row.IsPausable():
		// Managers often live elsewhere, where a tenant may not look.
		err := s.client.Each(ctx, kube.Query{Kind: kind.GroupKind}, whole)
		if s.namespace == "" || !apierrors.IsForbidden(err) {
			return err
		}
		s.locked(func() { s.confined = append(s.confined, kind.Kind) })
		return s.client.Each(ctx, query, whole)
	case isPoisonImage(row) || kind.GroupKind == freeze.Kind():
		return s.client.Each(ctx, query, whole)
	case row.HasImages() && len(s.entries) > 0:
		return s.client.EachWorkload(ctx, query, s.census.Concerns(), func(obj objmeta.Object) {
			s.locked(func() {
				s.addMetadata(obj)
				s.census.Add(obj)
			})
		})
	case s.namespace != "" && kind.GroupKind == objmeta.NamespaceID("").GroupKind():
		obj, err := s.client.Get(ctx, objmeta.NamespaceID(s.namespace))
		if obj != nil {
			whole(obj)
		}
		return err
	case s.namespace != "" && !kind.Namespaced:
		return nil
	}
	return s.client.EachMetadata(ctx, query, func(obj *metav1.PartialObjectMetadata) { s.locked(func() { s.addMetadata(obj) }) })
}

func isPoisonImage(row kinds.Kind) bool {
	return row.Group == v1alpha1.Group && row.Kind == "PoisonImage"
}

func (s *scan) addMetadata(obj objmeta.Object) {
	labels := obj.GetLabels()
	if objmeta.IDOf(obj).IsNamespace() {
		s.namespaces[obj.GetName()], s.homes = labels, append(s.homes, obj)
	}
	if slices.ContainsFunc([]string{
		v1alpha1.LockedLabel, v1alpha1.ProtectedLabel, v1alpha1.HeldLabel, v1alpha1.KeptLabel, v1alpha1.ExemptLabel, v1alpha1.TransferredLabel, v1alpha1.LeftBehindLabel,
	}, func(key string) bool { return labels[key] != "" }) {
		s.marked = append(s.marked, obj)
	}
}

func (s *scan) addWhole(obj *unstructured.Unstructured, row kinds.Kind) {
	s.addMetadata(obj)
	switch {
	case row.IsPausable():
		s.managers = append(s.managers, flux.ReadManager(obj))
		if slices.Contains(flux.HoldableKinds(), row.GroupKind()) {
			s.sources = append(s.sources, obj)
		} else if row.Kind == flux.ImagePolicy {
			s.selections = append(s.selections, flux.SelectionOf(obj))
		}
	case row.GroupKind() == freeze.Kind():
		if parsed, err := guard.ReadFreeze(obj); err == nil {
			s.freezes = append(s.freezes, parsed)
		} else {
			s.gaps = append(s.gaps, fmt.Sprintf("Freeze/%s is malformed, and freezes nothing: %v", obj.GetName(), err))
		}
	case isPoisonImage(row):
		var entry v1alpha1.PoisonImage
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry) // A malformed one bans nothing.
		if parsed, err := guard.ParsePoison(&entry); err == nil {
			s.entries = append(s.entries, parsed)
		} else {
			s.gaps = append(s.gaps, fmt.Sprintf("PoisonImage/%s is malformed, and bans nothing: %v", obj.GetName(), err))
		}
	}
}

func (s *scan) explainGaps() {
	const shown, forOnCall = 6, ". To see those, ask for the ClusterRole fluxguard-viewer or fluxguard-oncall"
	slices.Sort(s.unreadable)
	if slices.Contains(s.unreadable, "PoisonImage") {
		s.gaps = append(s.gaps, "could not list the bans, so banned images that run are not shown"+forOnCall)
	}
	if n := len(s.unreadable); n > 0 {
		s.gaps = append(s.gaps, fmt.Sprintf("could not list %s, such as %s", text.Count(n, "kind"), strings.Join(s.unreadable[:min(n, shown)], ", ")))
	}
	if len(s.confined) > 0 {
		s.gaps = append(s.gaps, "could not see Flux's objects in other namespaces, which may be stalled or suspended"+forOnCall)
	}
}
