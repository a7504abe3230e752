package guard

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Freshness says where a lookup may get its answer.
type Freshness bool

// The two kinds of lookup.
const (
	// Cached answers without a call, and may lag.
	Cached Freshness = false
	// Live asks the API server.
	Live Freshness = true
)

// Cluster is what the rules may look up. What does not exist is nil, not an error.
type Cluster interface {
	// Object returns one object. The cache has Namespaces, ExternalArtifacts
	// and locked objects; a live read is nil for a kind that is out of reach.
	Object(ctx context.Context, id objmeta.ID, from Freshness) (*unstructured.Unstructured, error)
	// Workloads lists the workloads of a namespace, live.
	Workloads(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error)
	// Locks returns the locks on objects of the tracked kinds.
	Locks() []Lock
	// Manager returns the manager that a claim names.
	Manager(ctx context.Context, claim owners.Claim, from Freshness) (*flux.Manager, error)
	// Managers returns every manager.
	Managers(ctx context.Context, from Freshness) ([]*flux.Manager, error)
	// Contests returns the contests recorded on objects.
	Contests() []Contest
	// Poison returns the deny list, current at least for the given images.
	Poison(ctx context.Context, images []string) (*PoisonList, error)
	// MayOverride reports whether a user has "override" on locks.fluxguard.io.
	MayOverride(ctx context.Context, user User, namespace string) (bool, error)
	// MayApprove reports whether a user has "approve" on gates.fluxguard.io, for one gate.
	MayApprove(ctx context.Context, user User, gate objmeta.ID) (bool, error)
}
