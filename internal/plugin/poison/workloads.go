package poison

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// reader lists in all namespaces, and failing that in the user's own.
type reader struct {
	*verb.Cluster
	// only, if set, is the one namespace to list in.
	only string
	// gaps are the kinds that could not be listed in full.
	gaps []string
}

// listing is a kind, and how to go through its objects. It calls awaitTurn before it visits any.
type listing struct {
	kind schema.GroupKind
	list func(ctx context.Context, q kube.Query, awaitTurn func()) error
}

func (r *reader) wholeObjects(kind schema.GroupKind, visit func(*unstructured.Unstructured)) listing {
	return listing{kind, func(ctx context.Context, q kube.Query, awaitTurn func()) error {
		return r.Client.Each(ctx, q, parallel.After(awaitTurn, visit))
	}}
}

// each asks for some kinds together, and visits their objects in the order of the kinds.
func (r *reader) each(ctx context.Context, listings ...listing) {
	parallel.InOrder(r.Client.InFlight(), listings, func(l listing, awaitTurn func()) {
		if err := l.list(ctx, kube.Query{Kind: l.kind, Namespace: r.only}, awaitTurn); err != nil {
			_ = l.list(ctx, kube.Query{Kind: l.kind, Namespace: r.Namespace}, awaitTurn) // the gap covers this too
			awaitTurn()
			r.gaps = append(r.gaps, l.kind.Kind)
		}
	})
}

// eachWorkload also visits operators' resources, and then lists one further kind. A workload comes whole if it may concern an entry.
func (r *reader) eachWorkload(ctx context.Context, entries *guard.PoisonList, visit func(objmeta.Object), further listing) {
	list := func(ctx context.Context, q kube.Query, awaitTurn func()) error {
		return r.Client.EachWorkload(ctx, q, concerns(entries), parallel.After(awaitTurn, visit))
	}
	var listings []listing
	for _, kind := range r.ImageKinds.WithImages() {
		if r.only == "" || !kind.ClusterScoped {
			listings = append(listings, listing{kind.GroupKind(), list})
		}
	}
	r.each(ctx, append(listings, further)...)
}

// concerns returns a test for the images, and the IDs that Pods report, whose repository or digest an entry has.
func concerns(entries *guard.PoisonList) func(image string) bool {
	isAbout := func(image string) bool {
		ref, err := guard.ParseReference(image)
		return err == nil && len(entries.About(ref)) > 0
	}
	return func(image string) bool {
		_, digest, hasDigest := strings.Cut(image, "@")
		return isAbout(image) || hasDigest && isAbout("any@"+digest) // An ID may start with docker-pullable://.
	}
}

// namespaceLabels reads only what the entries' selectors need, since a tenant may not list Namespaces.
func (r *reader) namespaceLabels(ctx context.Context, entries []*guard.Poison) map[string]map[string]string {
	labels := map[string]map[string]string{}
	if !slices.ContainsFunc(entries, (*guard.Poison).HasSelector) {
		return labels
	}
	note := func(namespace *unstructured.Unstructured) { labels[namespace.GetName()] = namespace.GetLabels() }
	if r.only == "" {
		r.each(ctx, r.wholeObjects(objmeta.NamespaceID("").GroupKind(), note))
	} else if namespace, err := r.Client.Get(ctx, objmeta.NamespaceID(r.only)); err != nil {
		r.gaps = append(r.gaps, "Namespace")
	} else if namespace != nil {
		note(namespace)
	}
	return labels
}

// family knows which workload controls which.
type family struct {
	ids         map[types.UID]objmeta.ID
	controllers map[types.UID]types.UID
}

func newFamily() family { return family{map[types.UID]objmeta.ID{}, map[types.UID]types.UID{}} }

func (f family) add(workload objmeta.Object) {
	f.ids[workload.GetUID()] = objmeta.IDOf(workload)
	if controller := metav1.GetControllerOfNoCopy(workload); controller != nil {
		f.controllers[workload.GetUID()] = controller.UID
	}
}

// top returns the highest workload above one, or that one itself.
func (f family) top(uid types.UID) types.UID {
	for range 8 { // references can form a cycle
		if _, isWorkload := f.ids[f.controllers[uid]]; isWorkload {
			uid = f.controllers[uid]
		}
	}
	return uid
}

// use is an image of a workload.
type use struct {
	image string
	// pulled is the digest that a Pod reports for it. ref has that too, unless the image names its own.
	pulled string
	ref    guard.Reference
}

func usesOf(workload *unstructured.Unstructured, extra kinds.Extra) (uses []use) {
	digests := pulled(workload)
	for _, image := range guard.ImagesOf(extra.Of(workload.GroupVersionKind().GroupKind()), workload) {
		ref, err := guard.ParseReference(image.Reference)
		if err != nil {
			continue
		}
		digest := digests[image.Where]
		ref.Digest = cmp.Or(ref.Digest, digest)
		uses = append(uses, use{image.Reference, digest, ref})
		// An image that names the digest of an index may report that of its platform.
		if digest != "" && digest != ref.Digest {
			ref.Digest = digest
			uses = append(uses, use{image.Reference, digest, ref})
		}
	}
	return uses
}

// finished reports whether an object is only the history of a workload, and runs nothing.
func finished(obj *unstructured.Unstructured) bool {
	if !kinds.Of(obj.GroupVersionKind().GroupKind()).IsWorkload() {
		return false // An operator's phases are its own.
	}
	switch obj.GetKind() {
	case "Pod":
		phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	case "ReplicaSet":
		replicas, _, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
		return replicas == 0
	case "Job":
		var job batchv1.Job
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &job) // An unreadable Job counts as running.
		return job.Status.CompletionTime != nil || slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue
		})
	}
	return false
}

// pulled returns the digests that a Pod's containers run, by guard.Image.Where.
func pulled(pod *unstructured.Unstructured) map[string]string {
	digests := map[string]string{}
	specified := map[string]string{}
	for _, image := range guard.Images(pod) {
		specified[image.Where] = image.Reference
	}
	for list, noun := range map[string]string{
		"containerStatuses": "container", "initContainerStatuses": "init container", "ephemeralContainerStatuses": "ephemeral container",
	} {
		statuses, _, _ := unstructured.NestedSlice(pod.Object, "status", list)
		for _, status := range statuses {
			fields, _ := status.(map[string]any)
			where := fmt.Sprintf("%s %v", noun, fields["name"])
			image, _ := fields["image"].(string)
			imageID, _ := fields["imageID"].(string)
			// An id without a repository is that of a local image, not of a manifest.
			if _, digest, found := strings.Cut(imageID, "@"); found && !runsEarlierTag(specified[where], image) {
				if ref, err := guard.ParseReference("any@" + digest); err == nil {
					digests[where] = ref.Digest
				}
			}
		}
	}
	return digests
}

// runsEarlierTag reports whether a container's image was changed in place, and it
// still runs the tag from before. The digest of that must not be banned.
func runsEarlierTag(specified, reported string) bool {
	want, wantErr := guard.ParseReference(specified)
	have, haveErr := guard.ParseReference(reported)
	if wantErr != nil || haveErr != nil || want.Repository != have.Repository {
		return false
	}
	return want.Tag != "" && have.Tag != "" && want.Tag != have.Tag
}
