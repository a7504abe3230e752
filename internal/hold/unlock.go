package hold

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// UnlockEdit returns the write that lifts a lock for a user.
func (k *Keeper) UnlockEdit(user string, force bool) kube.Edit {
	return func(obj *unstructured.Unstructured) error {
		if current := guard.ReadLock(obj, k.Tools); current != nil && current.Declared() && !force {
			return fmt.Errorf("its lock is declared in the manifests of %s: remove it there, or lift it until the next apply with --force", current.DeclaredBy)
		}
		if err := k.mayReplace(obj, user, force); err != nil {
			return err
		}
		clearLock(obj)
		return nil
	}
}

// Tidy removes the keys of a lock that has expired or was never finished, and
// returns the lock that it removed. One declared in Git is left for Git.
func (k *Keeper) Tidy(ctx context.Context, obj *unstructured.Unstructured) (expired *guard.Lock, err error) {
	_, err = k.Client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) error {
		expired = nil
		if pendingUntil(obj).After(k.Now()) {
			return nil
		}
		kube.SetAnnotation(obj, v1alpha1.LockPendingAnnotation, "")
		if lock := guard.ReadLock(obj, k.Tools); lock != nil && !lock.Active(k.Now()) && !lock.Declared() {
			expired = lock
			clearLock(obj)
		}
		return nil
	})
	return expired, err
}

// clearLock also disowns a rollback. Flux removes what it does not declare
// only from kubectl's field managers, so under our name a variable that the
// old revision brought back would stay for ever. Helm 4 would stop halfway at
// a conflict with any manager, so there the fields go to none.
func clearLock(obj *unstructured.Unstructured) {
	setLock(obj, &guard.Lock{})
	entries := obj.GetManagedFields()
	i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == v1alpha1.FieldManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:template"`)
	})
	switch {
	case i < 0:
	case owners.ReleaseOf(obj).Name != "":
		obj.SetManagedFields(slices.Delete(entries, i, i+1))
	default:
		entries[i].Manager = "kubectl-fluxguard-rollback"
		obj.SetManagedFields(entries)
	}
}
