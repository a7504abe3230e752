package freeze

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Answer says whether a Namespace is frozen at a time.
type Answer struct {
	Namespace string    `json:"namespace"`
	At        time.Time `json:"at"`
	// Frozen is also true shortly before a window, when Flux is held.
	Frozen bool `json:"frozen"`
	// Freezes names those that are the cause. Lock is a person's, on the Namespace.
	Freezes []string    `json:"freezes,omitempty"`
	Lock    *guard.Lock `json:"lock,omitempty"`
	// Opens is absent for a Namespace that is open, or that has no time at which it opens.
	Opens time.Time `json:"opens,omitzero"`
	// Closes is when an open Namespace is next frozen, if ever.
	Closes time.Time `json:"closes,omitzero"`
	// Gaps says why it cannot be told that the Namespace is open. With any, Frozen being false promises nothing.
	Gaps []string `json:"gaps,omitempty"`

	causes []string
	// byMarks is true where only the labels of the Namespace say that it is frozen, so that its opening is not known.
	byMarks bool
}

// Check goes by the Freezes, the lock and the labels that the cluster has now. A zero time asks about the present.
func Check(ctx context.Context, c *verb.Cluster, name string, at time.Time) (*Answer, error) {
	namespace, err := c.Client.Get(ctx, objmeta.NamespaceID(name))
	if err != nil {
		return nil, err
	}
	if namespace == nil {
		return nil, fmt.Errorf("there is no Namespace %s", name)
	}
	isPresent := at.IsZero()
	if isPresent {
		at = time.Now()
	}
	var freezes guard.Freezes
	var gaps []string
	err = each(ctx, c.Client, func(obj *unstructured.Unstructured, f *guard.Freeze, problem error) {
		if problem == nil {
			freezes = append(freezes, f)
		} else if maySelect(obj, namespace) {
			gaps = append(gaps, describeMalformed(obj, problem))
		}
	})
	byMarksAlone := isPresent && apierrors.IsForbidden(err)
	if err != nil && !byMarksAlone {
		return nil, err
	}
	answer := answerFor(namespace, freezes, at)
	answer.Gaps = gaps
	if isPresent {
		answer.addMarks(namespace, c.Tools, byMarksAlone)
	}
	if byMarksAlone && !answer.Frozen {
		if err := probe(ctx, c, name); err != nil {
			answer.Gaps = append(answer.Gaps, "you may not read the Freezes, which needs the ClusterRole fluxguard-viewer, and the Namespace's own marks may be out of date: "+verb.Describe(err))
		}
	}
	return answer, nil
}

// maySelect reports whether a malformed Freeze may be meant for a Namespace.
func maySelect(malformed, namespace *unstructured.Unstructured) bool {
	var resource v1alpha1.Freeze
	if runtime.DefaultUnstructuredConverter.FromUnstructured(malformed.Object, &resource) != nil || resource.Spec.NamespaceSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(resource.Spec.NamespaceSelector)
	return err != nil || selector.Matches(labels.Set(namespace.GetLabels()))
}

// addMarks counts the labels that hold Flux, and that fail writes while the webhook is down, whatever the clock says.
func (a *Answer) addMarks(namespace *unstructured.Unstructured, tools owners.Tools, byMarksAlone bool) {
	const notLifted = ", which the webhook has not lifted yet. If that lasts, run: kubectl fluxguard check"
	isMarked, lock := namespace.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive, guard.ReadLock(namespace, tools)
	switch {
	case isMarked && byMarksAlone:
		a.causes = append(a.causes, "under a Freeze")
	case a.Frozen:
		return
	case isMarked:
		a.causes = append(a.causes, "still marked for a window that has ended"+notLifted)
	case lock != nil && !lock.Declared():
		a.causes = append(a.causes, "still marked for a lock that has expired"+notLifted)
	default:
		return
	}
	a.Frozen, a.Opens, a.Closes, a.byMarks = true, time.Time{}, time.Time{}, true
}

// probe returns nil if the webhook answers, and so keeps the marks of a Namespace in step with the clock.
func probe(ctx context.Context, c *verb.Cluster, namespace string) error {
	unreadableLock := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "fluxguard-check-", Labels: map[string]string{v1alpha1.LockedLabel: "probe"}}}
	_, err := c.Clientset.CoreV1().ConfigMaps(namespace).Create(ctx, unreadableLock, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	if _, refused := guard.DenialOf(err); refused {
		return nil
	}
	return cmp.Or(err, errors.New("no webhook enforces anything here"))
}

func answerFor(namespace objmeta.Object, freezes guard.Freezes, at time.Time) *Answer {
	answer := &Answer{Namespace: namespace.GetName(), At: at.Truncate(time.Second).UTC()}
	for _, f := range freezes.Holding(namespace, at) {
		answer.Freezes, answer.causes = append(answer.Freezes, f.Name), append(answer.causes, "under "+f.String())
	}
	if lock := guard.ReadLock(namespace, nil); lock.Active(at) {
		answer.Lock, answer.causes = lock, append(answer.causes, lock.String())
	}
	if answer.Frozen = len(answer.causes) > 0; answer.Frozen {
		answer.Opens = opensForFlux(namespace, freezes, at).UTC()
		return answer
	}
	for _, f := range freezes {
		start := f.NextChange(at)
		if f.Selects(namespace) && !start.IsZero() && (answer.Closes.IsZero() || start.Before(answer.Closes.Add(guard.FreezeLead))) {
			answer.Closes = start.Add(-guard.FreezeLead).UTC()
		}
	}
	return answer
}

// opensForFlux returns when Flux can deploy to a Namespace again, or zero. It passes over a gap between windows that is too short to lift the holds.
func opensForFlux(namespace objmeta.Object, freezes guard.Freezes, at time.Time) time.Time {
	const maxGaps = 100
	for range maxGaps {
		if at = freezes.Opens(namespace, at); at.IsZero() {
			break
		}
		starting := freezes.Holding(namespace, at)
		if len(starting) == 0 {
			return at
		}
		at = starting[0].NextChange(at)
	}
	return time.Time{}
}

// Lines tells the answer.
func (a *Answer) Lines() (lines []string) {
	id := objmeta.NamespaceID(a.Namespace)
	for _, cause := range a.causes {
		lines = append(lines, fmt.Sprintf("%s is frozen: it is %s", id, cause))
	}
	switch {
	case !a.Opens.IsZero():
		return append(lines, "It opens at "+a.Opens.Format(time.RFC3339))
	case a.byMarks:
		return lines
	case a.Frozen:
		return append(lines, "It has no time at which it opens")
	case len(a.Gaps) > 0:
		return []string{"It cannot be told whether " + id.String() + " is frozen"}
	case !a.Closes.IsZero():
		return []string{fmt.Sprintf("%s is open until %s", id, a.Closes.Format(time.RFC3339))}
	}
	return []string{id.String() + " is open"}
}
