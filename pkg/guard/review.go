package guard

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// review is a request with all that follows from it. Each field is worked out
// when a check first asks for it, and only once. Checks must not change the results.
type review struct {
	*Request
	kind kinds.Kind
	now  func() time.Time
	// writer is the field manager of a create or update.
	writer func() string
	// before and after are about Old and New. They are empty for an object that is nil.
	before, after reviewedObject

	// deleters has the results of [Guard.whoDeletes].
	deleters map[Freshness]deleter
}

type reviewedObject struct {
	claims func() []owners.Claim
	lock   func() *Lock
	images func() []Image
}

func (g *Guard) reviewOf(req *Request) *review {
	return &review{
		Request: req,
		kind:    g.Kinds.Of(req.ID.GroupKind()),
		now:     sync.OnceValue(g.Now),
		writer:  sync.OnceValue(req.findWriter),
		before:  g.reviewedObjectOf(req.Old),
		after:   g.reviewedObjectOf(req.New),

		deleters: map[Freshness]deleter{},
	}
}

func (g *Guard) reviewedObjectOf(obj *unstructured.Unstructured) reviewedObject {
	return reviewedObject{
		claims: sync.OnceValue(func() []owners.Claim { return g.claimsOn(obj) }),
		lock:   sync.OnceValue(func() *Lock { return g.lockOn(obj) }),
		images: sync.OnceValue(func() []Image { return Images(obj) }),
	}
}

func (g *Guard) claimsOn(obj *unstructured.Unstructured) []owners.Claim {
	if obj == nil {
		return nil
	}
	return g.Tools.Claims(obj)
}

func (g *Guard) lockOn(obj *unstructured.Unstructured) *Lock {
	if obj == nil {
		return nil
	}
	return ReadLock(obj, g.Tools)
}
