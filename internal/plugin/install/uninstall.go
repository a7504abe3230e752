package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Removal is what an uninstall will do. It deletes the enforcers, lifts the holds, and deletes the rest.
type Removal struct {
	// Holds are those that were found when the removal was planned.
	Holds hold.Holds
	// Gaps names the APIs in which holds could not be looked for.
	Gaps []string
	// Kept counts the objects for whose sake a CRD stays, as in "2 PoisonImages".
	Kept []string
	// HelmRelease, if set, is the name of the release whose record Helm still has afterwards.
	HelmRelease string

	purge bool
	// marked are the objects from which a purge takes our keys.
	marked  []marked
	cluster *Cluster
	served  []kube.Kind
	// unread is the error from looking for Holds.
	unread          error
	enforcers, rest []*unstructured.Unstructured
}

// PlanRemoval finds what is installed and held, and checks with a dry-run that the user may start on it.
// Deleting a CRD would delete the poison list or the Freezes, so unless there are none it takes purge.
// A purge also takes our labels and annotations off every object.
func (c *Cluster) PlanRemoval(ctx context.Context, purge bool) (*Removal, error) {
	keeper, isRunning, err := c.keeper(ctx)
	if err != nil {
		return nil, err
	}
	if isRunning {
		return nil, keeper.wouldUndo("remove it from Git and run uninstall afterwards")
	}
	known, err := everyObject()
	if err != nil {
		return nil, err
	}
	present, err := c.present(ctx, known)
	if err != nil {
		return nil, err
	}
	r := &Removal{cluster: c, purge: purge, HelmRelease: keeper.release}
	keptCRDs := map[string]bool{}
	if !purge {
		for _, kind := range []string{"PoisonImage", "Freeze"} {
			found, err := c.listOwn(ctx, kind)
			if err != nil {
				return nil, err
			}
			if len(found.Items) > 0 {
				keptCRDs[strings.ToLower(kind)+"s."+v1alpha1.Group] = true
				r.Kept = append(r.Kept, text.Count(len(found.Items), kind))
			}
		}
	}
	r.enforcers, r.rest = inOrderOfRemoval(present, keptCRDs)
	// Only the first is tried: a webhook that is down could fail the dry-runs of the others.
	if len(r.enforcers) > 0 {
		if err := c.delete(ctx, r.enforcers[0].DeepCopy(), client.DryRunAll); err != nil {
			return nil, err
		}
	}
	if r.served, r.Gaps, err = c.Kinds(); err != nil {
		return nil, err
	}
	r.Holds, r.unread = c.Holds("lifting holds").All(ctx, r.served)
	if purge {
		r.marked, err = c.findMarked(ctx, r.served)
		r.unread = errors.Join(r.unread, err)
	}
	return r, nil
}

// inOrderOfRemoval sorts installed objects. The enforcers are the webhook configuration, so that nothing
// waits for a webhook that is gone, and the webhook's rights, so that it cannot put a lifted hold back.
func inOrderOfRemoval(objects []*unstructured.Unstructured, keptCRDs map[string]bool) (enforcers, rest []*unstructured.Unstructured) {
	rank := map[string]int{webhookKind: -2, "ClusterRoleBinding": -1, "Namespace": 1}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(rank[a.GetKind()], rank[b.GetKind()]) })
	for _, object := range objects {
		switch {
		case object.GetDeletionTimestamp() != nil:
		case keptCRDs[object.GetName()]:
		case rank[object.GetKind()] < 0:
			enforcers = append(enforcers, object)
		default:
			rest = append(rest, object)
		}
	}
	return enforcers, rest
}

// IsEmpty reports whether nothing is installed, and nothing is held.
func (r *Removal) IsEmpty() bool {
	return len(r.enforcers)+len(r.rest)+len(r.Holds)+len(r.marked) == 0 && r.unread == nil
}

// DryRun reports what Run would do, and has the API server check each delete.
func (r *Removal) DryRun(ctx context.Context, progress func(Change)) error {
	copies, err := pin.Copies(ctx, r.cluster.Cluster)
	for _, copied := range copies {
		progress(Change{copied.Object.String(), "deleted"})
	}
	reportLifted(r.Holds, progress)
	for _, m := range r.marked {
		progress(m.change())
	}
	return errors.Join(err, r.unread, r.deleteAll(ctx, slices.Concat(r.enforcers, r.rest), progress, client.DryRunAll))
}

// Run uninstalls. It returns the objects that Git dropped while they were held.
func (r *Removal) Run(ctx context.Context, progress func(Change)) (orphans []hold.Orphan, err error) {
	if err := r.deleteAll(ctx, r.enforcers, progress); err != nil {
		return nil, err
	}
	if err := r.removeCopies(ctx, progress); err != nil {
		return nil, fmt.Errorf("%w; run uninstall again to finish", err)
	}
	reconciler := r.cluster.Holds("lifting holds")
	// The webhook may get a last write in as it loses its rights, so this repeats until it finds no hold.
	for {
		holds, unread := reconciler.All(ctx, r.served)
		if len(holds) == 0 {
			if unread != nil {
				unread = fmt.Errorf("a hold may be left behind: %w", unread)
			}
			unfinished := errors.Join(unread, r.unmarkNamespaces(ctx), r.deleteAll(ctx, r.rest, progress))
			if r.purge && unread == nil { // The keys of a hold are the only record of what it has changed.
				unfinished = errors.Join(unfinished, r.removeKeys(ctx, progress))
			}
			return orphans, unfinished
		}
		outcome, err := reconciler.Lift(ctx, holds)
		if err != nil {
			return orphans, fmt.Errorf("%w; run uninstall again to finish", err)
		}
		reportLifted(holds, progress)
		orphans = append(orphans, outcome.Orphans...)
	}
}

// unmarkNamespaces keeps a later install from starting with Namespaces that fail closed.
func (r *Removal) unmarkNamespaces(ctx context.Context) error {
	marked, err := r.cluster.Client.List(ctx, kube.Query{Kind: objmeta.NamespaceID("").GroupKind(), Labels: v1alpha1.FreezeLabel})
	for _, namespace := range marked {
		_, failure := r.cluster.Client.Mutate(ctx, namespace, func(namespace *unstructured.Unstructured) error {
			objmeta.SetLabel(namespace, v1alpha1.FreezeLabel, "")
			objmeta.SetAnnotation(namespace, v1alpha1.FreezeWindowsAnnotation, "")
			return nil
		})
		err = errors.Join(err, client.IgnoreNotFound(failure))
	}
	return err
}

func reportLifted(holds hold.Holds, progress func(Change)) {
	for _, cause := range holds.Causes() {
		progress(Change{fmt.Sprintf("%s for %s", text.Count(len(holds[cause]), "hold"), cause), "lifted"})
	}
}

// deleteAll deletes objects in order, and stops at the first failure.
func (r *Removal) deleteAll(ctx context.Context, objects []*unstructured.Unstructured, progress func(Change), options ...client.DeleteOption) error {
	for _, object := range objects {
		if err := r.cluster.delete(ctx, object.DeepCopy(), options...); err != nil {
			return fmt.Errorf("%w; run uninstall again to finish", err)
		}
		progress(Change{Describe(object), "deleted"})
	}
	return nil
}
