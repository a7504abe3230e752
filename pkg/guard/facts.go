package guard

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// facts is a request with all that follows from it. Each fact is worked out
// when a check first asks for it, and only once. Checks must not change the results.
type facts struct {
	*Request
	kind kinds.Kind
	now  func() time.Time
	// writer is the field manager of a create or update.
	writer func() string
	// before and after are about Old and New. They are empty for an object that is nil.
	before, after objectFacts

	// deleters has the results of [Guard.whoDeletes].
	deleters map[Freshness]deleter
}

type objectFacts struct {
	claims func() []owners.Claim
	lock   func() *Lock
	images func() []Image
}

func (g *Guard) factsOf(req *Request) *facts {
	return &facts{
		Request: req,
		kind:    g.Kinds.Of(req.ID.GroupKind()),
		now:     sync.OnceValue(g.Now),
		writer:  sync.OnceValue(req.findWriter),
		before:  g.objectFactsOf(req.Old),
		after:   g.objectFactsOf(req.New),

		deleters: map[Freshness]deleter{},
	}
}

func (g *Guard) objectFactsOf(obj *unstructured.Unstructured) objectFacts {
	return objectFacts{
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
