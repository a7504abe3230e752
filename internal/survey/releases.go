package survey

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// WithInventory reads one Helm release or HelmRelease, with the inventory that only
// Helm's Secrets have. searched is false when a missing one may be out of sight.
func WithInventory(ctx context.Context, client *kube.Client, tools owners.Tools, ref objmeta.Ref) (m *flux.Manager, searched bool) {
	s, claim := newSurvey(client, tools), owners.Claim{Owner: ref}
	if ref.Kind == flux.Helm {
		s.addRelease(ctx, ref)
	} else if obj, _ := s.read(ctx, claim); obj != nil {
		s.add(flux.ReadManager(obj))
		s.addRelease(ctx, s.managers[ref].Release)
	}
	return s.Find(claim)
}

func (s *Survey) addRelease(ctx context.Context, release objmeta.Ref) {
	if _, tried := s.fetched[release]; !tried {
		s.fetched[release] = s.addReleases(ctx, s.listReleases(ctx, release.Namespace, "owner=helm,name="+release.Name))
	}
}

// latestReleases has the newest Secret of each release, by namespace and name. It is nil if they could not be listed.
type latestReleases map[[2]string]*metav1.PartialObjectMetadata

func (s *Survey) listReleases(ctx context.Context, namespace, selector string) latestReleases {
	revision := func(secret *metav1.PartialObjectMetadata) int {
		n, _ := strconv.Atoi(secret.Labels["version"])
		return n
	}
	latest := latestReleases{}
	query := kube.Query{Kind: schema.GroupKind{Kind: "Secret"}, Namespace: namespace, Labels: selector + ",status notin (superseded,uninstalled)"}
	err := s.client.EachMetadata(ctx, query, func(secret *metav1.PartialObjectMetadata) {
		if key := [2]string{secret.Namespace, secret.Labels["name"]}; latest[key] == nil || revision(latest[key]) < revision(secret) {
			latest[key] = secret
		}
	})
	if err != nil {
		s.gap("could not list Helm's release Secrets: %s", cause(err))
		return nil
	}
	return latest
}

// addReleases makes a manager of each release of the Helm CLI, and supplies the inventory of a HelmRelease that is too old to publish one.
func (s *Survey) addReleases(ctx context.Context, latest latestReleases) (complete bool) {
	unlisted := map[objmeta.Ref]*flux.Manager{}
	for _, m := range s.managers {
		hasReleaseHere := m.ID.Kind == flux.HelmRelease && !m.Remote && m.Release.Name != ""
		lacksInventory := m.Inventory.Len() == 0 && !m.Inventory.Complete()
		if hasReleaseHere && lacksInventory {
			unlisted[m.Release] = m
		}
	}
	var secrets []*metav1.PartialObjectMetadata
	for _, secret := range latest {
		mayLackInventory := len(unlisted) > 0 && drivenBy(secret, "helm-controller")
		if drivenBy(secret, "helm") || mayLackInventory {
			secrets = append(secrets, secret)
		}
	}

	var mu sync.Mutex
	parallel.Each(secrets, func(secret *metav1.PartialObjectMetadata) {
		release, err := s.readRelease(ctx, objmeta.IDOf(secret))
		if err != nil {
			s.gap("could not read Helm's %s: %s", objmeta.IDOf(secret), cause(err))
			// The release exists, and what it lists is unknown.
			release = &flux.Manager{ID: objmeta.ID{Kind: flux.Helm, Namespace: secret.Namespace, Name: secret.Labels["name"]}}
		}
		mu.Lock()
		defer mu.Unlock()
		if drivenBy(secret, "helm") {
			release.UID = secret.UID
			s.add(release)
		} else if m := unlisted[release.Ref()]; m != nil {
			m.Inventory = release.Inventory
			s.index(m)
		}
	})
	return latest != nil
}

// drivenBy reports whether a field manager has stored a release. It ignores case, since the Helm CLI writes as its User-Agent, "Helm".
func drivenBy(secret metav1.Object, fieldManager string) bool {
	return slices.ContainsFunc(objmeta.Key{Label: "owner"}.Setters(secret), func(manager string) bool { return strings.EqualFold(manager, fieldManager) })
}

func (s *Survey) readRelease(ctx context.Context, id objmeta.ID) (*flux.Manager, error) {
	secret, err := s.client.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if secret == nil {
		return nil, fmt.Errorf("%s has just been deleted", id)
	}
	data, _, _ := unstructured.NestedString(secret.Object, "data", "release")
	release, err := helmrelease.Decode(data)
	if err != nil {
		return nil, err
	}
	var ids []objmeta.ID
	err = helmrelease.EachObject(release.Manifest, func(obj *unstructured.Unstructured) {
		id := objmeta.IDOf(obj)
		if mapping, _ := s.client.Mapper.RESTMapping(id.GroupKind()); mapping != nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
			id.Namespace = ""
		} else if id.Namespace == "" {
			id.Namespace = release.Namespace
		}
		ids = append(ids, id)
	})
	return &flux.Manager{
		ID:        objmeta.ID{Kind: flux.Helm, Namespace: release.Namespace, Name: release.Name},
		Inventory: flux.NewInventory(ids),
		Prunes:    true,
		Ready:     release.Info.Status == "deployed",
	}, err
}
