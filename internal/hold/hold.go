// Package hold sets and lifts holds. A hold is a switch of Flux or Helm that is
// on for a list of causes, such as locks and freezes. causes.go has them all.
//
// A denial alone stalls or damages what Flux manages around an object. So each cause
// also tells Flux to leave the object alone, and stops as little else as it can. A held object
// records its causes and the value that the hold replaced. [Reconciler.Sync]
// derives the holds from the cause as it stands, so that whoever runs it next,
// plugin or controller, finishes what an interrupted run began.
//
// Start at causes.go, which has a row for each kind of cause.
package hold

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Reconciler makes holds match their causes.
type Reconciler struct {
	Client *kube.Client
	Tools  owners.Tools
	Now    func() time.Time
	// MayPause reports whether a lock may newly pause a manager.
	MayPause func(ctx context.Context, lock *guard.Lock, manager objmeta.ID) (bool, error)
	// Reaches, if set, reports whether the client may read and patch a kind.
	Reaches func(schema.GroupKind) bool
	// Surveyed, if set, returns a manager with the inventory that only Helm's
	// Secrets have. known is false if the manager could not be looked for.
	Surveyed func(context.Context, objmeta.Ref) (m *flux.Manager, known bool)
	// Cache, if set, spares the lists that each freeze of a Namespace needs.
	Cache Cache
	// ResumeNow ends a pause without waiting for the parent to apply.
	ResumeNow bool
	// Progress, if set, is told how many objects of a batch are written.
	Progress func(done, total int)
	// Slow, if set, is told of each long wait.
	Slow parallel.Slow
}

// Cache has what the webhook watches.
type Cache interface {
	Managers(context.Context, guard.Freshness) ([]*flux.Manager, error)
	Exemptions() []guard.Exemption
	Freezes() guard.Freezes
}

func (r *Reconciler) reaches(kind schema.GroupKind) bool { return r.Reaches == nil || r.Reaches(kind) }
