package state

import (
	"context"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// sourceObject is a GitRepository or an OCIRepository.
type sourceObject struct {
	revision  string
	fetchedAt time.Time
	// gate is nil for a plain source.
	gate *guard.Gate
}

// WaitingRevision is a revision that a gate keeps out.
type WaitingRevision struct {
	Gate     *guard.Gate
	Revision string
	// Since is when the followed source fetched the revision.
	Since time.Time
}

func (s *State) watchSources() {
	summarize := func(obj *unstructured.Unstructured) *sourceObject {
		artifact := flux.StatusOf(obj).Artifact
		return &sourceObject{artifact.Revision, artifact.LastUpdateTime.Time, guard.ReadGate(obj)}
	}
	changed := func(_ objmeta.ID, before, after *sourceObject) {
		if after != nil && (before == nil || before.revision != after.revision || after.gate != nil) {
			s.notify(Observer.SourceChanged)
		}
	}
	s.sources = map[schema.GroupKind]*view[sourceObject]{}
	for _, kind := range flux.HoldableKinds() {
		s.sources[kind] = newView(s, kube.Query{Kind: kind}, summarize, changed)
	}
}

// Waiting returns the revision that waits at each gate, if one does.
func (s *State) Waiting() (waiting []WaitingRevision) {
	for _, sources := range s.sources {
		for _, source := range sources.list() {
			if source.gate == nil {
				continue
			}
			if followed := sources.get(source.gate.Follows); followed != nil && source.gate.KeepsOut(followed.revision) {
				waiting = append(waiting, WaitingRevision{source.gate, followed.revision, followed.fetchedAt})
			}
		}
	}
	return waiting
}

// MayApprove implements guard.Cluster.
func (s *State) MayApprove(ctx context.Context, user guard.User, gate objmeta.ID) (bool, error) {
	return s.client.Allows(ctx, user, &authorizationv1.ResourceAttributes{
		Verb: "approve", Group: v1alpha1.Group, Resource: "gates", Namespace: gate.Namespace, Name: gate.Name,
	})
}
