package pin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// makeCopy creates a copy of a source at a revision, or moves the copy that has the name. owner is what the copy is for.
func makeCopy(ctx context.Context, c *verb.Cluster, original *unstructured.Unstructured, name, revision string, owner objmeta.ID) (objmeta.ID, error) {
	copied, err := flux.CopyOf(original, name)
	if err != nil {
		return objmeta.ID{}, err
	}
	id := objmeta.IDOf(copied)
	objmeta.SetLabel(copied, v1alpha1.CopyLabel, "true")
	objmeta.SetAnnotation(copied, v1alpha1.CopyForAnnotation, owner.InventoryID())
	resource, err := c.Client.Resource(id.GroupKind(), id.Namespace)
	if err = errors.Join(err, flux.HoldAt(copied, revision)); err != nil {
		return id, err
	}
	if _, err = resource.Create(ctx, copied, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager}); !apierrors.IsAlreadyExists(err) {
		return id, err
	}
	existing, err := c.Client.Get(ctx, id)
	switch {
	case err != nil:
		return id, err
	case existing == nil || existing.GetDeletionTimestamp() != nil:
		return id, fmt.Errorf("%s is still being deleted: run the command again", id)
	case existing.GetAnnotations()[v1alpha1.CopyForAnnotation] != owner.InventoryID():
		return objmeta.ID{}, fmt.Errorf("%s exists, and is no copy of fluxguard's", id)
	}
	_, err = c.Client.Mutate(ctx, existing, func(existing *unstructured.Unstructured) error {
		existing.Object["spec"] = copied.Object["spec"]
		return nil
	})
	return id, err
}

// AwaitRevision returns a source once it has fetched a revision.
func AwaitRevision(ctx context.Context, c *verb.Cluster, id objmeta.ID, revision string, timeout time.Duration) (source *unstructured.Unstructured, err error) {
	slow := time.AfterFunc(parallel.Patience, func() { c.Notify("waiting for %s to fetch %s", id, revision) })
	defer slow.Stop()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var hasFailed, hasAskedAgain bool
	hasResult := func(latest *unstructured.Unstructured) (bool, error) {
		if source = latest; source == nil {
			return false, errors.New("it has been deleted")
		}
		status := flux.StatusOf(source)
		ready := status.Condition("Ready")
		switch {
		case ready.Status != metav1.ConditionFalse || ready.ObservedGeneration != source.GetGeneration():
			return ready.Status == metav1.ConditionTrue && flux.IsSameRevision(status.Artifact.Revision, revision), nil
		case !hasAskedAgain:
			hasFailed = true
			return true, nil
		case flux.HasAnswered(source):
			return false, errors.New(text.Fold(ready.Message))
		}
		return false, nil
	}
	// An attempt that began before the revision was set reports its failure under the new generation.
	if err = c.Client.Await(ctx, id, hasResult); err == nil && hasFailed {
		hasAskedAgain = true
		if err = wake.AskSource(ctx, c.Client, source); err == nil {
			err = c.Client.Await(ctx, id, hasResult)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s has not fetched %s: %w", id, revision, err)
	}
	return source, nil
}

// deleteCopy works even after an interrupt.
func deleteCopy(ctx context.Context, c *verb.Cluster, id objmeta.ID) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	resource, err := c.Client.Resource(id.GroupKind(), id.Namespace)
	if err == nil {
		err = resource.Delete(ctx, id.Name, metav1.DeleteOptions{})
	}
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting %s: %w", id, err)
	}
	return nil
}

// Copy is a copy of a source that the plugin has made.
type Copy struct {
	Object, For objmeta.ID
	Created     time.Time
}

// Copies returns the copies in all namespaces, or in the user's own if that is all that the user may list.
func Copies(ctx context.Context, c *verb.Cluster) (copies []Copy, err error) {
	collect := func(source *metav1.PartialObjectMetadata) {
		owner, _ := objmeta.ParseInventoryID(source.Annotations[v1alpha1.CopyForAnnotation]) // A copy for nothing is stale.
		if source.DeletionTimestamp == nil {
			copies = append(copies, Copy{objmeta.IDOf(source), owner, source.CreationTimestamp.Time})
		}
	}
	for _, kind := range flux.HoldableKinds() {
		query := kube.Query{Kind: kind, Labels: v1alpha1.CopyLabel}
		if err = c.Client.EachMetadata(ctx, query, collect); apierrors.IsForbidden(err) {
			query.Namespace = c.Namespace
			err = c.Client.EachMetadata(ctx, query, collect)
		}
		if err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// previewLifetime is far longer than a preview takes. Only its age tells that the command which made a copy has been killed.
const previewLifetime = time.Hour

// IsStale reports whether a copy serves no preview, and no pin that is in force or that someone is making.
func (copied Copy) IsStale(ctx context.Context, c *verb.Cluster) (bool, error) {
	if !copied.isOfAPin() {
		return !copied.MayServeAPreview(nil), nil
	}
	managers, err := c.Managers(ctx)
	if err != nil || copied.MayServeAPreview(managers.All()) {
		return false, err
	}
	needed, err := c.Holds("").Needed(ctx, hold.ForPin(copied.For))
	return !needed, err
}

// MayServeAPreview reports whether a copy is new, and no manager reads it. The copy of a pin starts so too: the lock comes after the preview.
func (copied Copy) MayServeAPreview(managers []*flux.Manager) bool {
	isRead := slices.ContainsFunc(managers, func(m *flux.Manager) bool { return m.Source == copied.Object.Ref() })
	return !isRead && time.Since(copied.Created) <= previewLifetime
}

// isOfAPin is false for the copy of a preview, which no manager reads.
func (copied Copy) isOfAPin() bool {
	return flux.PinOf(copied.For, copied.Object.Ref()).Copy == copied.Object.Ref()
}

// Remove points the managers that read a copy back at the original, and deletes the copy. It returns those managers.
func (copied Copy) Remove(ctx context.Context, c *verb.Cluster) (unpinned []objmeta.Ref, err error) {
	if copied.isOfAPin() {
		if unpinned, err = c.Holds("lifting holds").Unpin(ctx, copied.For); err != nil {
			return unpinned, err
		}
	}
	return unpinned, deleteCopy(ctx, c, copied.Object)
}

// CopyOf returns the copy that a Kustomization's pin has, or would have.
func CopyOf(root *unstructured.Unstructured) Copy {
	m := flux.ReadManager(root)
	return Copy{Object: flux.SourceID(flux.PinOf(m.ID, m.Source).Copy), For: m.ID}
}
