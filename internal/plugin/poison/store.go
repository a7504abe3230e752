package poison

import (
	"context"
	"errors"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
)

// Store reads and writes entries.
type Store struct{ client client.Client }

// NewStore returns the entries of a cluster. Under any dry-run, its writes are server dry-runs.
func NewStore(cluster *verb.Cluster) (*Store, error) {
	c, err := cluster.OwnKinds()
	return &Store{c}, err
}

func explain(err error) error {
	if meta.IsNoMatchError(err) {
		return errors.New("the cluster has no PoisonImage kind: install fluxguard first")
	}
	return err
}

// List returns every entry.
func (s *Store) List(ctx context.Context) (*v1alpha1.PoisonImageList, error) {
	list := &v1alpha1.PoisonImageList{}
	err := s.client.List(ctx, list)
	list.SetGroupVersionKind(v1alpha1.GroupVersion().WithKind("PoisonImageList"))
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(v1alpha1.GroupVersion().WithKind("PoisonImage"))
	}
	return list, explain(err)
}

// Keep says what an update takes from the entry that it replaces.
type Keep struct{ Reason, Strict, Expiry bool }

// Put creates an entry, or updates the one of that name, whose digests stay.
func (s *Store) Put(ctx context.Context, e Entry, keep Keep) (created bool, err error) {
	entry, wanted := e.Resource, e.Resource.DeepCopy()
	defer entry.SetGroupVersionKind(wanted.GroupVersionKind())
	if err := s.client.Create(ctx, entry); !apierrors.IsAlreadyExists(err) {
		return true, explain(err)
	}
	var isAnotherBan bool
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current := &v1alpha1.PoisonImage{}
		if err := s.client.Get(ctx, client.ObjectKeyFromObject(wanted), current); err != nil {
			return err
		}
		if isAnotherBan = identity(current.Spec.Image) != identity(wanted.Spec.Image); isAnotherBan {
			return nil
		}
		current.DeepCopyInto(entry)
		entry.Spec = *wanted.Spec.DeepCopy()
		if keep.Reason {
			entry.Spec.Reason = current.Spec.Reason
		}
		entry.Spec.ExcludeFromAutomation = current.Spec.ExcludeFromAutomation && entry.Spec.NamespaceSelector == nil
		if keep.Strict {
			entry.Spec.Strict = current.Spec.Strict
		}
		if expires := current.Spec.Expires; keep.Expiry && expires != nil && expires.After(time.Now()) {
			entry.Spec.Expires = expires
		}
		entry.Spec.Digests = WithDigests(current.Spec.Digests, wanted.Spec.Digests)
		if author := wanted.Annotations[v1alpha1.BannedByAnnotation]; author != "" && !reflect.DeepEqual(entry.Spec, current.Spec) {
			metav1.SetMetaDataAnnotation(&entry.ObjectMeta, v1alpha1.BannedByAnnotation, author)
		}
		return s.client.Patch(ctx, entry, client.MergeFromWithOptions(current, client.MergeFromWithOptimisticLock{}))
	})
	if isAnotherBan {
		wanted.DeepCopyInto(entry)
		e.lengthenName()
		return s.Put(ctx, e, keep)
	}
	return false, err
}

// checkSchema finds the CRD of an earlier release, which would drop anyRegistry in silence.
func (s *Store) checkSchema(ctx context.Context, entry *v1alpha1.PoisonImage) error {
	if !entry.Spec.AnyRegistry {
		return nil
	}
	trial := entry.DeepCopy()
	trial.GenerateName, trial.Name = "trial-", ""
	if err := s.client.Create(ctx, trial, client.DryRunAll); err != nil {
		return explain(err)
	}
	if !trial.Spec.AnyRegistry {
		return errors.New("the cluster's PoisonImage has no anyRegistry, so nothing was banned: upgrade fluxguard, or leave out --any-registry")
	}
	return nil
}

// Delete removes an entry.
func (s *Store) Delete(ctx context.Context, entry *v1alpha1.PoisonImage) error {
	return s.client.Delete(ctx, entry, client.Preconditions{UID: &entry.UID})
}
