// Package guard holds fluxguard's rules: lock, protect, poison, owner and release.
//
// A rule is a function of a [Request] and of what a [Cluster] shows. It writes
// nothing: what should be recorded comes back in the [Verdict].
package guard

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Rule is what operators turn on, off or to warn.
type Rule string

// The rules.
const (
	RuleLock    Rule = "lock"
	RulePoison  Rule = "poison"
	RuleOwner   Rule = "owner"
	RuleRelease Rule = "release"
	RuleProtect Rule = "protect"
)

// Rules returns every rule.
func Rules() []Rule { return []Rule{RuleLock, RulePoison, RuleOwner, RuleRelease, RuleProtect} }

// Check is the part of a rule that judges one kind of request. The API server
// selects requests for each check separately.
type Check string

// The checks.
const (
	// CheckLock judges writes to an object that has, or gets, the lock label.
	CheckLock Check = "lock"
	// CheckScale judges /scale, whose object has no labels.
	CheckScale Check = "scale"
	// CheckFreeze judges workloads in a locked Namespace.
	CheckFreeze Check = "freeze"
	// CheckContents judges the deletion of a Namespace by the locks inside it.
	CheckContents Check = "contents"
	// CheckNeeded judges the prune of what a locked workload's Pods may need.
	CheckNeeded Check = "needed"
	// CheckHold judges writes that would undo a hold.
	CheckHold Check = "hold"
	// CheckPoison judges the images of workloads.
	CheckPoison Check = "poison"
	// CheckPoisonImage judges a PoisonImage itself.
	CheckPoisonImage Check = "poisonimage"
	// CheckOwner judges writes to an object of a guarded kind.
	CheckOwner Check = "owner"
	// CheckPrune judges a manager's deletion of an object of any kind.
	CheckPrune Check = "prune"
	// CheckProtect judges the deletion of a protected object, and of what contains one.
	CheckProtect Check = "protect"
	// CheckProtectData judges a manager's deletion of what holds data.
	CheckProtectData Check = "protect-data"
)

// Checks returns every check.
func Checks() []Check {
	return []Check{
		CheckLock, CheckScale, CheckFreeze, CheckContents, CheckNeeded, CheckHold,
		CheckPoison, CheckPoisonImage, CheckOwner, CheckPrune, CheckProtect, CheckProtectData,
	}
}

// Rule returns the rule that a check belongs to.
func (c Check) Rule() Rule {
	switch c {
	case CheckPoison, CheckPoisonImage:
		return RulePoison
	case CheckOwner, CheckPrune:
		return RuleOwner
	case CheckProtect, CheckProtectData:
		return RuleProtect
	default:
		return RuleLock
	}
}

// Verdict is a rule's answer.
type Verdict struct {
	// Denial names the object, the cause and the remedy. Empty means admitted.
	Denial string
	// Warnings go to the client of an admitted request.
	Warnings []string
	// Events are to be left on the object, unless the request is a dry-run.
	Events []Event
	// LetGo is to be recorded, unless the request is a dry-run: the owner has
	// tried to prune an object that another manager wants.
	LetGo *Contest
}

// Denied reports whether the request is refused.
func (v Verdict) Denied() bool { return v.Denial != "" }

// Event is a Kubernetes Event about the request's object.
type Event struct {
	Reason, Message string
	Warning         bool
}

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
	Object(ctx context.Context, id owners.ID, from Freshness) (*unstructured.Unstructured, error)
	// Workloads lists the workloads of a namespace, live.
	Workloads(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error)
	// Locks returns the locks on objects of the tracked kinds.
	Locks() []Lock
	// Manager returns the manager that a claim names.
	Manager(ctx context.Context, claim owners.Claim, from Freshness) (*owners.Manager, error)
	// Managers returns every manager.
	Managers(ctx context.Context, from Freshness) ([]*owners.Manager, error)
	// Contests returns the contests recorded on objects.
	Contests() []Contest
	// Poison returns the deny list, current at least for the given images.
	Poison(ctx context.Context, images []string) (*PoisonList, error)
	// MayOverride reports whether a user has "override" on locks.fluxguard.io.
	MayOverride(ctx context.Context, user User, namespace string) (bool, error)
}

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
	// DefaultServiceAccount always counts as the account of a manager that names
	// none. Any other account of its namespace does while the manager is at work.
	DefaultServiceAccount string
	// OwnAllKinds is true when the owner rule guards every kind.
	OwnAllKinds bool
	// AwaitPeers, if set, is called before a prune that may be part of a move is
	// judged. It gives the others on that source a moment to finish applying.
	AwaitPeers func(context.Context, *owners.Manager)
	// ProtectData is true when no manager may delete what holds data.
	ProtectData bool
	// VolumeClaims lists a namespace's claims, live. Without it, ProtectData
	// takes every Namespace to have one.
	VolumeClaims func(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error)
}

// Judge runs one check. An error means that a lookup failed, and leaves the
// request undecided.
func (g *Guard) Judge(ctx context.Context, check Check, req *Request) (Verdict, error) {
	verdict, err := g.run(ctx, check, req)
	if err != nil || !verdict.Denied() {
		return verdict.defused(), err
	}
	if req.Old == nil && req.User.matches(g.Restorers) {
		return Verdict{Warnings: []string{verdict.Denial}}.defused(), nil
	}
	if check.Rule() != RulePoison {
		if leaving, err := g.leaving(ctx, req); leaving || err != nil {
			return Verdict{}, err
		}
	}
	return verdict.defused(), nil
}

func (g *Guard) run(ctx context.Context, check Check, req *Request) (Verdict, error) {
	if check.Rule() != RulePoison && req.User.isKubernetes() {
		return Verdict{}, nil
	}
	switch check {
	case CheckLock:
		return g.lock(ctx, req)
	case CheckScale:
		return g.scale(ctx, req)
	case CheckFreeze:
		return g.freeze(ctx, req)
	case CheckContents:
		return g.contents(req), nil
	case CheckNeeded:
		return g.needed(ctx, req)
	case CheckHold:
		return hold(req), nil
	case CheckPoison:
		return g.poison(ctx, req)
	case CheckPoisonImage:
		return poisonImage(req), nil
	case CheckOwner:
		return g.owner(ctx, req)
	case CheckPrune:
		return g.prune(ctx, req)
	case CheckProtect:
		return g.protect(req), nil
	case CheckProtectData:
		return g.protectData(ctx, req)
	}
	return Verdict{}, fmt.Errorf("unknown check %q", check)
}

// leaving reports whether the object or its Namespace is being deleted. Once a
// delete is admitted, nothing may block its clean-up.
func (g *Guard) leaving(ctx context.Context, req *Request) (bool, error) {
	if req.Old == nil {
		return false, nil
	}
	if req.Old.GetDeletionTimestamp() != nil {
		return true, nil
	}
	namespace, err := g.namespaceOf(ctx, req.ID, Cached)
	return namespace != nil && namespace.GetDeletionTimestamp() != nil, err
}

func (g *Guard) namespaceOf(ctx context.Context, id owners.ID, from Freshness) (*unstructured.Unstructured, error) {
	if id.Namespace == "" {
		return nil, nil
	}
	return g.Cluster.Object(ctx, owners.NamespaceID(id.Namespace), from)
}
