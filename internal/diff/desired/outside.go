package desired

import (
	"context"
	"fmt"
	"slices"
	"strings"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	"github.com/fluxcd/pkg/chartutil"
	"github.com/opencontainers/go-digest"
	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// OutsideRelease is what someone other than Flux has done to the release of a HelmRelease.
type OutsideRelease struct {
	Release objmeta.ID
	// Summary says in one line what happened.
	Summary     string
	Uninstalled bool
	// Differences are from Flux's own revision: in number, chart, values and objects. Values that may be secret are hidden.
	Differences []compare.Difference
	// IsOwnRevisionGone is true when Helm no longer stores Flux's revision. The state then has only the inventory.
	IsOwnRevisionGone bool
}

// revision is a stored revision of a release, with the objects that Helm applied for it.
type revision struct {
	*release.Release
	objects []*unstructured.Unstructured
}

// is reports whether this is the revision that an entry of a HelmRelease's history names.
// It also compares the time, because the numbers start again after an uninstall.
func (r *revision) is(entry helmv2.Snapshot) bool {
	return r.Version == entry.Version && r.Info != nil && r.Info.LastDeployed.Unix() == entry.LastDeployed.Unix()
}

// creatorOf returns the field manager that stored a revision. Later writers change its status, and never its type.
func creatorOf(stored live.StoredRelease) compare.Writer {
	creator := compare.Writer{Time: stored.Secret.CreationTimestamp.Time}
	for _, manager := range objmeta.FieldManagersOf(objmeta.EntriesOf(&stored.Secret), "f:type") {
		creator.Manager = manager
	}
	return creator
}

// loadAfterOutsideRelease gives a manager the state of the revision that Flux made. newest is nil after an uninstall.
func (l *Loader) loadAfterOutsideRelease(ctx context.Context, m *Manager, newest *revision, creator compare.Writer, inputs string) error {
	storage, released := storageOf(m), flux.LastRelease(m.Resource)
	own, err := l.readRevision(ctx, live.RevisionOf(storage, released.Version))
	isGone := apierrors.IsNotFound(err) || err == nil && !own.is(released)
	switch {
	case isGone:
		own = &revision{Release: &release.Release{Version: released.Version, Config: l.valuesOf(ctx, m, released)}}
		m.Fingerprint = inputs
		m.Objects, err = l.Listed(m.Inventory)
	case err == nil:
		l.learnFormerSecrets(ctx, m, own.Config)
		err = l.setRendered(m, render.Output{Objects: own.objects}, own.Namespace, inputs)
	}
	if err != nil {
		return err
	}

	m.OutsideRelease = &OutsideRelease{Release: objmeta.ID{Kind: flux.Helm, Namespace: storage.Namespace, Name: storage.Name}, IsOwnRevisionGone: isGone}
	if newest == nil {
		m.OutsideRelease.Uninstalled, m.OutsideRelease.Summary = true, "the release was uninstalled, and not by Flux"
		return nil
	}
	l.learnFormerSecrets(ctx, m, newest.Config)
	m.OutsideRelease.Summary = fmt.Sprintf("%s.v%d was not made by Flux", storage.Name, newest.Version)
	if newest.Info != nil {
		m.OutsideRelease.Summary += ": " + newest.Info.Description
	}
	m.OutsideRelease.Differences = differencesBetween(own, released.ChartVersion, newest)
	for i := range m.OutsideRelease.Differences {
		m.OutsideRelease.Differences[i].Writer = creator
	}
	return nil
}

// valuesOf returns the values of a revision if the HelmRelease still has the same, and otherwise nil.
func (l *Loader) valuesOf(ctx context.Context, m *Manager, released helmv2.Snapshot) map[string]any {
	spec, _ := render.Spec[render.HelmReleaseSpec](m.Resource) // A spec that cannot be read has no values that match.
	values, err := spec.MergedValues(ctx, m.ID.Namespace, l.lookup)
	if err != nil || !chartutil.VerifyValues(digest.Digest(released.ConfigDigest), values) {
		return nil
	}
	return values
}

// differencesBetween compares Flux's own revision with one that was made outside Flux. If Helm no longer
// stores Flux's revision, its objects are unknown and are left out, and so may its values be.
func differencesBetween(own *revision, ownChartVersion string, outside *revision) []compare.Difference {
	differences := []compare.Difference{{Path: "revision", Wanted: own.Version, Live: outside.Version}}
	if outside.Chart != nil && outside.Chart.Metadata != nil && outside.Chart.Metadata.Version != ownChartVersion {
		differences = append(differences, compare.Difference{Path: "chart.version", Wanted: ownChartVersion, Live: outside.Chart.Metadata.Version})
	}
	isStored := own.Info != nil
	if isStored || own.Config != nil {
		public := publicText(slices.Concat(own.objects, outside.objects))
		for _, d := range compare.Exact(asObject(own.Config), asObject(outside.Config)) {
			d.Wanted, d.Live = hideUnlessIn(public, d.Wanted), hideUnlessIn(public, d.Live)
			differences = append(differences, d)
		}
	}
	for _, object := range outside.objects {
		isSame := func(other *unstructured.Unstructured) bool { return objmeta.IDOf(other) == objmeta.IDOf(object) }
		if isStored && !slices.ContainsFunc(own.objects, isSame) {
			differences = append(differences, compare.Difference{Path: "objects", Live: objmeta.IDOf(object).String()})
		}
	}
	return differences
}

func asObject(values map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"values": values}}
}

// publicText returns the content of all objects except Secrets, as one text.
func publicText(objects []*unstructured.Unstructured) string {
	var text strings.Builder
	for _, object := range objects {
		if !redact.IsSecret(object) {
			fmt.Fprintln(&text, object.Object)
		}
	}
	return text.String()
}

// hideUnlessIn hides a value that is not in plain sight anyway. Nothing else tells `--set password=x` from `--set colour=x`.
func hideUnlessIn(public string, value any) any {
	isUnseen := func(text string) bool { return text != "true" && text != "false" && !strings.Contains(public, text) }
	if redact.AnyScalar(value, isUnseen) {
		return redact.Hidden
	}
	return value
}
