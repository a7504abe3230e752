package preview

import (
	"context"
	"slices"
	"strings"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// write is what an apply would do to one object. With neither before nor after, it does nothing.
type write struct {
	before, after *unstructured.Unstructured
	refusal       live.Refusal
	note          string
	// recreates is true if force deletes the object.
	recreates bool
}

func (p *previewer) predict(ctx context.Context, next *apply, pair *desired.Pair) (write, error) {
	w, err := p.predictWrite(ctx, next, pair)
	if !next.isBetweenUpgrades() || w.after == nil {
		return w, err
	}
	why := pair.WhyDriftIsIgnored()
	if !next.upgrade.CorrectsDrift {
		why = "the HelmRelease does not correct drift"
	}
	if why != "" {
		return write{note: "it differs from its release, and stays so until the next upgrade: " + why}, err
	}
	return w, err
}

func (p *previewer) predictWrite(ctx context.Context, next *apply, pair *desired.Pair) (write, error) {
	switch {
	case pair.Err != nil || pair.WhyNotApplied() != "":
		return write{}, pair.Err
	case pair.Wanted == nil:
		return p.predictPrune(ctx, pair), nil
	case pair.Live == nil:
		return p.predictCreate(ctx, pair), nil
	case pair.Encrypted:
		return write{note: "not compared: it is encrypted with SOPS"}, nil
	}
	return p.predictUpdate(ctx, next, pair)
}

func (p *previewer) predictCreate(ctx context.Context, pair *desired.Pair) write {
	w := write{after: shown(pair.Wanted)}
	if pair.Kind == nil || pair.Encrypted {
		return w
	}
	_, err := p.cluster.DryRunApply(ctx, pair.Kind, pair.Wanted, pair.Manager.FieldManager)
	if apierrors.IsNotFound(err) {
		w.note = "not checked against locks, poison or owners: its namespace does not exist yet"
	} else {
		w.recordDryRun(err)
	}
	return w
}

func (p *previewer) predictUpdate(ctx context.Context, next *apply, pair *desired.Pair) (write, error) {
	// A Helm upgrade writes a field even if an ignore rule keeps it from drift detection.
	isNoChange := func(d compare.Difference) bool {
		if next.upgrade != nil && next.upgrade.IsDue {
			return desired.IsGenerated(next.upgrade.Generated[pair.ID], d)
		}
		return pair.Ignored(d.Pointer)
	}
	wasApplied := !next.IsHelm() && !next.MayHaveNewInputs && pair.WasApplied()
	local := compare.Local(pair.Wanted, pair.Live, compare.Options{FieldManager: next.FieldManager, Applied: wasApplied})
	local = slices.DeleteFunc(local, isNoChange)
	differences := slices.DeleteFunc(slices.Clone(local), func(d compare.Difference) bool { return d.Foreign })

	var w write
	if len(differences) > 0 {
		applied, err := p.cluster.DryRunApply(ctx, pair.Kind, pair.Wanted, next.FieldManager)
		if w.recreates = recreates(pair, err); w.recreates {
			w.note = "Flux will delete it and create it anew, as the change is to an immutable field"
		} else {
			w.recordDryRun(err)
		}
		if err == nil {
			differences = slices.DeleteFunc(compare.Exact(applied, pair.Live), isNoChange)
		} else {
			differences = slices.DeleteFunc(differences, func(d compare.Difference) bool { return d.Doubtful })
		}
	}
	if next.IsHelm() {
		differences = append(differences, removedByHelm(pair, next.before[pair.ID])...)
	} else {
		differences = append(differences, removedByKustomization(pair, local)...)
	}
	differences = slices.DeleteFunc(differences, func(d compare.Difference) bool { return isRemovalToHide(pair, d) })
	if len(differences) == 0 {
		return write{}, nil
	}
	after, err := compare.Resolve(pair.Live, differences)
	if err != nil {
		return write{}, err
	}
	w.before, w.after = shown(pair.Live), shown(after)
	return w, nil
}

// isRemovalToHide reports whether a difference removes only a tool's bookkeeping, or a key of fluxguard's.
func isRemovalToHide(pair *desired.Pair, d compare.Difference) bool {
	if d.Wanted != nil {
		return false
	}
	isFluxguards := d.Foreign && pair.IsFluxguards(d)
	return isFluxguards || desired.IsBookkeeping(d)
}

// recreates reports whether a Kustomization answers a failed dry-run by deleting the object and creating it anew.
func recreates(pair *desired.Pair, dryRunErr error) bool {
	if pair.Manager.ID.Kind != flux.Kustomization || dryRunErr == nil {
		return false
	}
	return flux.Forces(pair.Manager.Manager, flux.Applied{Manifest: pair.Wanted, Live: pair.Live}) && ssaerrors.IsImmutableError(dryRunErr)
}

// removedByKustomization returns the fields that kubectl has added. No dry-run
// shows that they go: kustomize-controller first takes them over, and then applies.
func removedByKustomization(pair *desired.Pair, local []compare.Difference) []compare.Difference {
	if pair.KeepsOthersFields() {
		return nil
	}
	return slices.DeleteFunc(local, func(d compare.Difference) bool {
		isByKubectl := strings.HasPrefix(d.Writer.Manager, "kubectl") && d.Writer.Subresource == ""
		return !d.Foreign || d.Doubtful || !isByKubectl
	})
}

// removedByHelm returns the fields that have left the manifest of a release that is not applied server-side.
// No dry-run shows that they go. installed is the object in the installed revision, or nil.
func removedByHelm(pair *desired.Pair, installed *desired.Object) []compare.Difference {
	if installed == nil {
		return nil
	}
	options := compare.Options{FieldManager: pair.Manager.FieldManager, Updates: true}
	defaults := compare.Local(installed.Wanted, pair.Live, options)
	return slices.DeleteFunc(compare.Local(pair.Wanted, pair.Live, options), func(d compare.Difference) bool {
		isHelmsUnwanted := d.Wanted == nil && !d.Foreign && !d.Doubtful
		wasNeverDeclared := slices.ContainsFunc(defaults, func(other compare.Difference) bool { return other.Pointer == d.Pointer })
		return !isHelmsUnwanted || d.Writer.Applied || wasNeverDeclared
	})
}

func (p *previewer) predictPrune(ctx context.Context, pair *desired.Pair) write {
	switch {
	case pair.Live == nil:
		return write{}
	case isLeftBehind(pair, p.Unlocking) && pair.HasManagersMarks() && pair.Live.GetLabels()[v1alpha1.HeldLabel] != "":
		return write{note: "it is dropped, and Flux will leave it in the cluster, because fluxguard holds it"}
	case isLeftBehind(pair, p.Unlocking):
		return write{}
	}
	w := write{before: shown(pair.Live)}
	if desired.IsManager(pair.ID) {
		w.note = "what it manages may be pruned with it, and is not shown"
	}
	w.recordDryRun(p.cluster.DryRunDelete(ctx, pair.Kind, pair.ID))
	return w
}

// isLeftBehind reports whether a manager leaves an object that it has dropped, once the lock on unlocking is lifted.
func isLeftBehind(pair *desired.Pair, unlocking objmeta.ID) bool {
	isAnothers := pair.Manager.ID.Kind == flux.Kustomization && !pair.HasManagersMarks()
	return isAnothers || flux.Spares(pair.Manager.ID.Kind, flux.Prune, flux.Applied{Live: withoutHolds(pair.Live, unlocking)})
}

// recordDryRun tells a refusal of the write from the user's lack of rights to ask.
func (w *write) recordDryRun(err error) {
	switch {
	case err == nil:
	case kube.LacksRight(err):
		w.note = "unconfirmed, and not checked against locks, poison or owners: a dry-run needs the right to write"
	default:
		w.refusal = live.RefusalOf(err)
	}
}

// shown strips what only the server writes.
func shown(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	return object
}
