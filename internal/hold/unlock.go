package hold

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// UnlockEdit returns the write that lifts a lock for a user.
func (r *Reconciler) UnlockEdit(user string, force bool) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		if current := guard.ReadLock(obj, r.Tools); current != nil && current.Declared() && !force {
			return fmt.Errorf("its lock is declared in the manifests of %s: remove it there, or lift it until the next apply with --force", current.DeclaredBy)
		}
		if err := r.mayReplace(obj, user, force); err != nil {
			return err
		}
		return clearLock(obj)
	}
}

// ClearExpired removes the keys of a lock that has expired or was never finished, and
// returns the lock that it removed. One declared in Git is left for Git.
func (r *Reconciler) ClearExpired(ctx context.Context, obj *unstructured.Unstructured) (expired *guard.Lock, err error) {
	_, err = r.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		expired = nil
		if !r.pendingFor(ForLock(objmeta.IDOf(obj)), obj).IsZero() {
			return nil
		}
		objmeta.SetAnnotation(obj, v1alpha1.LockPendingAnnotation, "")
		if lock := guard.ReadLock(obj, r.Tools); lock != nil && !lock.Active(r.Now()) && !lock.Declared() {
			expired = lock
			return clearLock(obj)
		}
		return nil
	})
	return expired, err
}

func clearLock(obj *unstructured.Unstructured) error {
	setLock(obj, &guard.Lock{})
	return handOverRollback(obj)
}
