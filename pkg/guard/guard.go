// Package guard has fluxguard's rules: lock, protect, poison, owner and release.
//
// A rule is a function of a [Request] and of what a [Cluster] shows. It writes
// nothing: what should be recorded comes back in the [Verdict].
//
// A rule has one or more checks, which checks.go lists. Each check is a file
// check_NAME.go that opens with what it refuses. The release rule has no check
// of its own: release.go applies the other rules to a whole Helm release.
package guard

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Guard applies the rules.
type Guard struct {
	Cluster Cluster
	Tools   owners.Tools
	// Now is the clock that locks and poison entries expire by.
	Now func() time.Time

	// Scalers are patterns of users, besides Kubernetes' own controllers, who
	// may change the replicas of a locked workload.
	Scalers []string
	// Restorers are patterns of users whose creates are only warned about.
	Restorers []string
	// DefaultServiceAccount always counts as the account of a manager that names none.
	// Any other account of its namespace counts only while the manager may be writing.
	DefaultServiceAccount string
	// OwnAllKinds is true when the owner rule guards every kind.
	OwnAllKinds bool
	// ProtectData is true when no manager may delete data. It needs ClaimsLostWith.
	ProtectData bool
	// ClaimsLostWith returns the volume claims in a Namespace, or those that any other object owns at any depth.
	// It leaves out those that do not pass [CountsAsData].
	ClaimsLostWith func(context.Context, objmeta.ID) ([]VolumeClaim, error)
	// Drops, if set, returns the objects that managers are to leave behind.
	Drops func() []flux.Drop
	// ExtraTracked are the kinds that the webhook may patch, besides those of the table.
	ExtraTracked []schema.GroupKind

	// Kinds has the user's own kinds with images.
	Kinds kinds.Extra

	// Freezes, if set, returns the cluster's valid Freezes.
	Freezes func() Freezes
	// Exemptions, if set, returns every exemption, expired or not.
	Exemptions func() []Exemption
}

// Judge runs one check. An error means that a lookup failed, and leaves the
// request undecided.
func (g *Guard) Judge(ctx context.Context, check Check, req *Request) (Verdict, error) {
	return g.judge(ctx, check, g.reviewOf(req))
}

// judge runs a check, with the three exceptions that the checks share:
//   - Kubernetes' own controllers pass every rule but poison.
//   - A restorer's create is only warned about.
//   - What is terminating passes every rule but poison, so that nothing blocks its clean-up.
func (g *Guard) judge(ctx context.Context, check Check, req *review) (Verdict, error) {
	row, known := findCheck(check)
	if !known {
		return Verdict{}, fmt.Errorf("unknown check %q", check)
	}
	if row.rule != RulePoison && req.User.isKubernetes() {
		return Verdict{}, nil
	}
	verdict, err := row.run(g, ctx, req)
	if err != nil || !verdict.Denied() {
		return verdict.sanitized(), err
	}
	if req.isCreate() && req.User.matches(g.Restorers) {
		return verdict.asWarning().sanitized(), nil
	}
	if row.rule != RulePoison {
		terminating, err := g.isTerminating(ctx, req)
		if terminating || err != nil {
			return Verdict{}, err
		}
	}
	if req.isDelete() && slices.Contains(checksThatKeep(), check) {
		sender, _ := g.managerBehind(ctx, req) // The denial stands, whoever it is for.
		verdict.AsNotFound = sender != nil && sender.drivesHelm()
	}
	return verdict.sanitized(), nil
}

// tracks reports whether the webhook may patch a kind.
func (g *Guard) tracks(kind schema.GroupKind) bool {
	return kinds.Of(kind).Tracked || slices.Contains(g.ExtraTracked, kind)
}

// isTerminating reports whether an existing object, or its Namespace, is being deleted.
func (g *Guard) isTerminating(ctx context.Context, req *review) (bool, error) {
	if req.isCreate() {
		return false, nil
	}
	if req.Old.GetDeletionTimestamp() != nil {
		return true, nil
	}
	namespace, err := g.namespaceOf(ctx, req.ID, Cached)
	return namespace != nil && namespace.GetDeletionTimestamp() != nil, err
}

// namespaceOf returns nil for a cluster-scoped object.
func (g *Guard) namespaceOf(ctx context.Context, id objmeta.ID, from Freshness) (*unstructured.Unstructured, error) {
	if id.Namespace == "" {
		return nil, nil
	}
	return g.Cluster.Object(ctx, objmeta.NamespaceID(id.Namespace), from)
}
