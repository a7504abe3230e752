package rollback

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// workload is what is read of a Deployment, StatefulSet or DaemonSet.
type workload struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Selector       *metav1.LabelSelector  `json:"selector"`
		Template       corev1.PodTemplateSpec `json:"template"`
		UpdateStrategy struct {
			Type string `json:"type"`
		} `json:"updateStrategy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		// CurrentRevision is the last one that a StatefulSet has rolled out in full.
		CurrentRevision string `json:"currentRevision"`
	} `json:"status"`
}

func readWorkload(obj *unstructured.Unstructured) (*workload, error) {
	var w workload
	return &w, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &w)
}

// hasRevisions reports whether Kubernetes keeps the earlier pod templates of an object.
func hasRevisions(id objmeta.ID) bool {
	return id.Group == appsv1.GroupName && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, id.Kind)
}

// revision is one ReplicaSet or ControllerRevision of a workload.
type revision struct {
	// numbers are all that it is known to have had, in order. Kubernetes renumbers a revision that is used again.
	numbers  []int64
	template corev1.PodTemplateSpec
	// serves is true if it has a Pod that is ready, or is the last that a StatefulSet has rolled out in full.
	serves bool
	// retired is when it was scaled to zero, if that is known.
	retired time.Time
}

func (r *revision) number() int64 { return r.numbers[len(r.numbers)-1] }

// hashOf names a pod template, whatever its number.
func hashOf(template corev1.PodTemplateSpec) string {
	encoded, _ := json.Marshal(template) // It was decoded from JSON.
	return fmt.Sprintf("%.5x", sha256.Sum256(encoded))
}

// revisions are those of one workload, oldest first.
type revisions []*revision

func (all revisions) numbers() (numbers []int64) {
	for _, r := range all {
		numbers = append(numbers, r.number())
	}
	return numbers
}

// neverBecameAvailable reports whether an older revision has outlasted one that does not serve. A rollout that finishes retires all older ones.
func (all revisions) neverBecameAvailable(r *revision) bool {
	return !r.serves && slices.ContainsFunc(all, func(older *revision) bool {
		outlasted := older.serves || !r.retired.IsZero() && older.retired.After(r.retired)
		return older.number() < r.number() && outlasted
	})
}

// wasUndone reports whether a revision was left for an older one, as `kubectl rollout undo` does. Only a Deployment keeps the numbers that show it.
func (all revisions) wasUndone(r *revision) bool {
	return slices.ContainsFunc(all, func(next *revision) bool {
		return slices.Contains(next.numbers, r.number()+1) && next.numbers[0] < r.numbers[0]
	})
}

func readRevisions(ctx context.Context, client kubernetes.Interface, obj *unstructured.Unstructured) (all revisions, err error) {
	if !hasRevisions(objmeta.IDOf(obj)) {
		return nil, fmt.Errorf("--rollback works on a Deployment, StatefulSet or DaemonSet, not a %s. It also takes a whole HelmRelease, which --rollback-images does not", obj.GetKind())
	}
	w, err := readWorkload(obj)
	if err != nil {
		return nil, err
	}
	read := readControllerRevisions
	if obj.GetKind() == "Deployment" {
		read = readReplicaSets
	}
	all, err = read(ctx, client, w, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(w.Spec.Selector)})
	slices.SortFunc(all, func(a, b *revision) int { return cmp.Compare(a.number(), b.number()) })
	return all, err
}

func readReplicaSets(ctx context.Context, client kubernetes.Interface, w *workload, selector metav1.ListOptions) (all revisions, err error) {
	sets, err := client.AppsV1().ReplicaSets(w.Namespace).List(ctx, selector)
	if err != nil {
		return nil, err
	}
	for _, set := range sets.Items {
		r := &revision{template: set.Spec.Template, serves: set.Status.AvailableReplicas > 0, retired: retirementOf(&set)}
		delete(r.template.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
		for text := range strings.SplitSeq(set.Annotations[deploymentutil.RevisionHistoryAnnotation]+","+set.Annotations[deploymentutil.RevisionAnnotation], ",") {
			if number, err := strconv.ParseInt(text, 10, 64); err == nil {
				r.numbers = append(r.numbers, number)
			}
		}
		if metav1.IsControlledBy(&set, w) && len(r.numbers) > 0 {
			all = append(all, r)
		}
	}
	return all, nil
}

// retirementOf is zero for a ReplicaSet that still has replicas, or that was made without any, as by a restore from a backup.
func retirementOf(set *appsv1.ReplicaSet) time.Time {
	for _, entry := range objmeta.EntriesOf(set) {
		hasScaled := entry.Subresource == "" && entry.Has("f:spec", "f:replicas")
		if hasScaled && !entry.Time.IsZero() && *set.Spec.Replicas == 0 && set.Generation > 1 {
			return entry.Time
		}
	}
	return time.Time{}
}

func readControllerRevisions(ctx context.Context, client kubernetes.Interface, w *workload, selector metav1.ListOptions) (all revisions, err error) {
	stored, err := client.AppsV1().ControllerRevisions(w.Namespace).List(ctx, selector)
	if err != nil {
		return nil, err
	}
	pods, err := client.CoreV1().Pods(w.Namespace).List(ctx, selector)
	if err != nil {
		return nil, err
	}
	for _, item := range stored.Items {
		if !metav1.IsControlledBy(&item, w) {
			continue
		}
		var patch workload // It replaces spec.template.
		if err := json.Unmarshal(item.Data.Raw, &patch); err != nil {
			return nil, fmt.Errorf("reading ControllerRevision %s: %w", item.Name, err)
		}
		// A StatefulSet labels its Pods with the revision's name, and a DaemonSet with the end of that name.
		hasReadyPod := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
			isOfRevision := strings.HasSuffix("-"+item.Name, "-"+pod.Labels[appsv1.ControllerRevisionHashLabelKey])
			return isOfRevision && pod.DeletionTimestamp == nil && podutils.IsPodReady(&pod)
		})
		// Under OnDelete no rollout ever finishes.
		isRolledOut := item.Name == w.Status.CurrentRevision && w.Spec.UpdateStrategy.Type != string(appsv1.OnDeleteStatefulSetStrategyType)
		all = append(all, &revision{numbers: []int64{item.Revision}, template: patch.Spec.Template, serves: hasReadyPod || isRolledOut})
	}
	return all, nil
}
