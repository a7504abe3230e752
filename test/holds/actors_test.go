package holds_test

import (
	"context"
	"errors"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

const unlimited = math.MaxInt32

// mortal is the connection of a process that is killed before one of its writes.
type mortal struct {
	http.RoundTripper
	writesLeft *atomic.Int64
}

func (m mortal) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
		m.writesLeft.Add(-1)
	}
	if m.writesLeft.Load() < 0 {
		return nil, errors.New("killed")
	}
	return m.RoundTripper.RoundTrip(r)
}

// run gives a process some writes to live. One that was not killed must succeed.
func (w *world) run(writes int, process func(*hold.Reconciler) error) {
	var left atomic.Int64
	left.Store(int64(writes))
	config := rest.CopyConfig(w.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return mortal{next, &left} })
	client, err := kube.New(config, w.Client.RESTMapper())
	if err == nil {
		err = process(&hold.Reconciler{
			Client: client, Tools: owners.BuiltinTools(), Now: func() time.Time { return w.now },
			// No Flux runs here for a pause to wait for.
			ResumeNow: true,
			MayPause:  func(context.Context, *guard.Lock, objmeta.ID) (bool, error) { return true, nil },
		})
	}
	if err != nil && left.Load() >= 0 {
		w.t.Errorf("failed without a crash: %v", err)
	}
}

func lock(ctx context.Context, k *hold.Reconciler, id objmeta.ID, expires time.Time) error {
	order := &hold.LockOptions{Lock: guard.Lock{Object: id, Scope: guard.ScopeAll, Expires: expires}}
	obj, err := k.Client.Get(ctx, id)
	if err != nil {
		return err
	}
	plan, err := k.PlanLock(ctx, obj, &order.Lock)
	if err == nil {
		_, err = k.Lock(ctx, obj, order, plan)
	}
	return err
}

func unlock(ctx context.Context, k *hold.Reconciler, id objmeta.ID) error {
	obj, err := k.Client.Get(ctx, id)
	if err == nil {
		_, err = k.Client.Mutate(ctx, obj, k.UnlockEdit("", false))
	}
	if err == nil {
		_, err = k.Sync(ctx, hold.ForLock(id))
	}
	return err
}

func (w *world) runController(t *rapid.T, writes int) {
	w.run(writes, func(k *hold.Reconciler) error {
		for _, id := range w.targets() {
			outcome, err := k.Sync(t.Context(), hold.ForLock(id))
			if err == nil {
				_, err = k.ClearExpired(t.Context(), outcome.Object)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}
