package conflicts

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/watch/alert"
	"github.com/fluxguard/fluxguard/internal/diff/watch/trigger"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Watcher makes the passes of a long run. After a watch event it lists again only what the event touched.
type Watcher struct {
	Cluster *verb.Cluster
	Options
	// Watch, if set, starts the watch on a kind.
	Watch func(ctx context.Context, kind *meta.RESTMapping, namespace string) error
	// Warn is told what could not be read or judged.
	Warn func(message string)

	// These are from the last full pass. managers is nil if the next pass must be a full one.
	kinds    []kube.Kind
	managers *survey.Survey
	findings map[objmeta.ID]survey.Finding
}

// Alerts makes one pass, and returns every conflict that there is now.
func (w *Watcher) Alerts(ctx context.Context, scope trigger.Scope) ([]alert.Alert[survey.Finding], error) {
	var err error
	if w.managers == nil || needsFullPass(scope) {
		err = w.scanAll(ctx)
	} else {
		err = w.scanTouched(ctx, scope)
	}
	if err != nil {
		w.managers = nil
		return nil, err
	}
	for _, gap := range w.managers.Gaps() {
		w.Warn(gap)
	}
	var alerts []alert.Alert[survey.Finding]
	for _, finding := range w.findings {
		alerts = append(alerts, alertOf(finding))
	}
	return alerts, nil
}

// needsFullPass reports whether a scope has a change that can bear on any object: an inventory, or a new kind.
func needsFullPass(scope trigger.Scope) bool {
	for touched := range scope.Touched {
		isRelease := touched.Kind == "Secret" && strings.HasPrefix(touched.Name, "sh.helm.release.")
		if isRelease || kinds.Of(touched.GroupKind()).Manager || touched.GroupKind() == objmeta.CRDKind() {
			return true
		}
	}
	return scope.All
}

func alertOf(finding survey.Finding) alert.Alert[survey.Finding] {
	claimants := make([]string, len(finding.Claimants))
	for i, claimant := range finding.Claimants {
		claimants[i] = survey.NameOf(claimant)
	}
	slices.Sort(claimants) // They take turns at being first, and that is no news.
	id := finding.Object
	return alert.Alert[survey.Finding]{
		Name: id.String(), Details: []string{string(finding.Harm), "claimed by " + strings.Join(claimants, ", ")}, Reason: "Conflict",
		About: corev1.ObjectReference{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}, Finding: finding,
	}
}

func (w *Watcher) scanAll(ctx context.Context) error {
	served, gaps, err := w.Cluster.Kinds()
	if err != nil {
		return err
	}
	w.kinds = served
	for _, gap := range gaps {
		w.Warn(gap)
	}
	if w.Watch != nil {
		if err := w.watchKinds(ctx); err != nil {
			return err
		}
	}
	if w.managers, err = surveyManagers(ctx, w.Cluster, w.Namespace); err != nil {
		return err
	}
	findings, err := w.managers.Conflicts(ctx, survey.Scan{Kinds: w.kinds, Namespace: w.Namespace, Orphans: w.Orphans})
	w.findings = map[objmeta.ID]survey.Finding{}
	for _, finding := range findings {
		w.findings[finding.Object] = finding
	}
	return err
}

func (w *Watcher) watchKinds(ctx context.Context) error {
	meta.MaybeResetRESTMapper(w.Cluster.Mapper)
	var group errgroup.Group
	for _, kind := range w.kinds {
		namespace, isWatched := whereToWatch(kind, w.Namespace)
		if !isWatched {
			continue
		}
		group.Go(func() error {
			mapping, err := w.Cluster.Mapper.RESTMapping(kind.GroupKind)
			if err == nil {
				err = w.Watch(ctx, mapping, namespace)
			}
			switch {
			case apierrors.IsForbidden(err):
				w.Warn(verb.Describe(err))
			case !apierrors.IsMethodNotSupported(err):
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

// whereToWatch returns the namespace in which to watch a kind, given the one that is checked. Empty means all.
func whereToWatch(kind kube.Kind, checked string) (namespace string, isWatched bool) {
	switch {
	case kind.Kind == "Lease": // renewed every few seconds, which is no change of owner
		return "", false
	case !kind.Namespaced:
		return metav1.NamespaceAll, checked == metav1.NamespaceAll || kind.Kind == "Namespace"
	case kinds.Of(kind.GroupKind).Manager: // it may deploy to any namespace
		return metav1.NamespaceAll, true
	}
	return checked, true
}

// scanTouched lists again each kind that was touched, in that namespace only.
func (w *Watcher) scanTouched(ctx context.Context, scope trigger.Scope) error {
	lists := sets.New[kube.Query]()
	for touched := range scope.Touched {
		lists.Insert(kube.Query{Kind: touched.GroupKind(), Namespace: touched.Namespace})
	}
	for list := range lists {
		isInList := func(id objmeta.ID) bool { return id.GroupKind() == list.Kind && id.Namespace == list.Namespace }
		findings, err := w.managers.Conflicts(ctx, survey.Scan{
			Kinds:     slices.DeleteFunc(slices.Clone(w.kinds), func(kind kube.Kind) bool { return kind.GroupKind != list.Kind }),
			Namespace: cmp.Or(list.Namespace, w.Namespace), Orphans: w.Orphans,
		})
		if err != nil {
			return err
		}
		maps.DeleteFunc(w.findings, func(id objmeta.ID, _ survey.Finding) bool { return isInList(id) })
		for _, finding := range findings {
			if isInList(finding.Object) {
				w.findings[finding.Object] = finding
			}
		}
	}
	return nil
}
