package unlock

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

func isPinned(obj *unstructured.Unstructured) bool {
	return obj.GetKind() == flux.Kustomization && flux.ReadManager(obj).IsPinnedWith(objmeta.IDOf(obj))
}

// checkMayUnpin keeps a user from lifting a lock whose pin that user could not undo.
func (u *Unlocker) checkMayUnpin(ctx context.Context, obj *unstructured.Unstructured) error {
	if !isPinned(obj) || u.DryRun == verb.DryRunClient {
		return nil
	}
	copied := pin.CopyOf(obj).Object
	resource, err := u.Client.Resource(copied.GroupKind(), copied.Namespace)
	if err == nil {
		err = resource.Delete(ctx, copied.Name, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
	}
	if err == nil || apierrors.IsNotFound(err) {
		err = u.checkReadersAreUnlocked(ctx, objmeta.IDOf(obj))
	}
	if err != nil {
		return fmt.Errorf("left locked, because its pin cannot be removed: %w", err)
	}
	return nil
}

func (u *Unlocker) checkReadersAreUnlocked(ctx context.Context, root objmeta.ID) error {
	managers, err := u.Managers(ctx)
	if err == nil {
		_, err = pin.ReadUnlocked(ctx, u.Cluster, slices.DeleteFunc(slices.Clone(managers.All()), func(m *flux.Manager) bool { return m.ID == root || !m.IsPinnedWith(root) }))
	}
	return err
}

// unpin also finishes for a plugin that was killed while it made or removed a pin.
func (u *Unlocker) unpin(ctx context.Context, obj *unstructured.Unstructured, result *verb.Result) error {
	if obj.GetKind() != flux.Kustomization {
		return nil
	}
	copied := pin.CopyOf(obj)
	if existing, _ := u.Client.Get(ctx, copied.Object); existing == nil && !isPinned(obj) { // What may not be read, may not be removed.
		return nil
	}
	unpinned, err := copied.Remove(ctx, u.Cluster)
	if len(unpinned) > 0 {
		result.Detailf("back on %s: %s", flux.PinOf(copied.For, copied.Object.Ref()).Original, text.FirstFew(unpinned))
	}
	return err
}

// standInForPin has the original source of a pinned Kustomization stand in for its copy. It returns nil for any other object.
func (u *Unlocker) standInForPin(ctx context.Context, obj *unstructured.Unstructured) (*preview.Revision, error) {
	if !isPinned(obj) {
		return nil, nil
	}
	sources := flux.PinOf(objmeta.IDOf(obj), flux.ReadManager(obj).Source)
	original, err := u.Client.Get(ctx, flux.SourceID(sources.Original))
	if original == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s does not exist", sources.Original))
	}
	fetched := flux.StatusOf(original).Artifact
	if fetched.URL == "" {
		return nil, fmt.Errorf("%s has fetched no revision yet", sources.Original)
	}
	return &preview.Revision{Artifact: fetched, Sources: []objmeta.Ref{sources.Original, sources.Copy}}, nil
}
