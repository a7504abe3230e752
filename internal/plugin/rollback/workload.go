package rollback

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// maxAbandoned is twice the number of revisions that Kubernetes keeps by default.
const maxAbandoned = 20

// Wish says where a workload is to go.
type Wish struct {
	// Revision is 0 for the last good one.
	Revision int64
	// ImagesOnly keeps the present pod template, but for its images.
	ImagesOnly bool
	// FindBanned returns a banned image of the workload as it would be after the rollback, or "".
	FindBanned func(rolledBack *unstructured.Unstructured) string
}

// WorkloadPlan is what the rollback of a workload does.
type WorkloadPlan struct {
	Revision int64
	// Steps name each image, and each revision that is passed over.
	Steps []string
	// Fault is set if the user has named a revision that would have been passed over.
	Fault string
	// Abandoned are the images that it takes out.
	Abandoned []string

	target     *revision
	imagesOnly bool
	// from is the hash of the pod template that it was made for.
	from     string
	template corev1.PodTemplateSpec
	// left are the hashes of the revisions that it abandons.
	left []string
}

// PlanWorkload chooses the revision that a workload goes back to, and says what that changes. It writes nothing.
func PlanWorkload(ctx context.Context, client kubernetes.Interface, obj *unstructured.Unstructured, wish Wish) (*WorkloadPlan, error) {
	all, err := readRevisions(ctx, client, obj)
	if err != nil {
		return nil, err
	}
	return all.plan(obj, wish)
}

func (all revisions) plan(obj *unstructured.Unstructured, wish Wish) (*WorkloadPlan, error) {
	candidates, err := all.candidates(obj, wish.Revision)
	if err != nil {
		return nil, err
	}
	var passed []passedOver
	for _, candidate := range slices.Backward(candidates) {
		plan, rolledBack, err := all.planTo(obj, candidate, wish.ImagesOnly)
		if err != nil {
			return nil, err
		}
		if wish.ImagesOnly && slices.Equal(guard.Images(obj), guard.Images(rolledBack)) {
			continue
		}
		if plan.Fault = all.faultOf(obj, candidate, wish.FindBanned(rolledBack)); plan.Fault == "" || wish.Revision != 0 {
			plan.Steps = append(plan.Steps, stepsOver(passed)...)
			return plan, nil
		}
		passed = append(passed, passedOver{candidate.number(), plan.Fault})
	}
	if len(passed) > 0 {
		return nil, noGoodRevision(passed)
	}
	return nil, fmt.Errorf("no other image is in its revisions %v", candidates.numbers())
}

// candidates returns the revision with a number, or for 0 all that are earlier than the present one.
func (all revisions) candidates(obj *unstructured.Unstructured, number int64) (revisions, error) {
	w, err := readWorkload(obj)
	if err != nil {
		return nil, err
	}
	earlier := slices.DeleteFunc(slices.Clone(all), func(r *revision) bool {
		// Until its controller has seen a change, the present template has no revision, or an old number.
		isPresent := r == all[len(all)-1] && w.Status.ObservedGeneration >= w.Generation
		return isPresent || hashOf(r.template) == hashOf(w.Spec.Template)
	})
	switch i := slices.Index(earlier.numbers(), number); {
	case i >= 0:
		return earlier[i : i+1], nil
	case slices.Contains(all.numbers(), number):
		return nil, fmt.Errorf("it is at revision %d now: leave out --rollback", number)
	case number != 0:
		return nil, fmt.Errorf("it has no revision %d, only %v", number, all.numbers())
	case len(earlier) == 0:
		return nil, fmt.Errorf("it has no earlier revision, only %v", all.numbers())
	}
	return earlier, nil
}

// faultOf says why a revision is no good, or returns "".
func (all revisions) faultOf(obj *unstructured.Unstructured, r *revision, bannedImage string) string {
	switch {
	case bannedImage != "":
		return faultBanned + bannedImage
	case slices.Contains(abandonedBy(obj), hashOf(r.template)) || all.wasUndone(r):
		return faultAbandoned
	case all.neverBecameAvailable(r):
		return faultUnavailable
	}
	return ""
}

func abandonedBy(obj *unstructured.Unstructured) []string {
	return strings.FieldsFunc(obj.GetAnnotations()[v1alpha1.AbandonedAnnotation], func(r rune) bool { return r == ',' })
}

// planTo also returns the workload as it would be.
func (all revisions) planTo(obj *unstructured.Unstructured, target *revision, imagesOnly bool) (*WorkloadPlan, *unstructured.Unstructured, error) {
	w, err := readWorkload(obj)
	if err != nil {
		return nil, nil, err
	}
	plan := &WorkloadPlan{Revision: target.number(), target: target, imagesOnly: imagesOnly, from: hashOf(w.Spec.Template), template: target.template}
	if imagesOnly {
		plan.template = withImagesOf(target.template, w.Spec.Template)
	}
	for _, r := range all {
		if r.number() > target.number() {
			plan.left = append(plan.left, hashOf(r.template))
		}
	}
	plan.left = append(plan.left, plan.from)

	rolledBack := obj.DeepCopy()
	if err := plan.Apply(rolledBack); err != nil {
		return nil, nil, err
	}
	before, after := guard.Images(obj), guard.Images(rolledBack)
	for _, image := range after {
		plan.Steps = append(plan.Steps, image.Where+" "+describeChange(before, image))
	}
	for _, image := range before {
		if !slices.ContainsFunc(after, func(kept guard.Image) bool { return kept.Reference == image.Reference }) {
			plan.Abandoned = append(plan.Abandoned, image.Reference)
		}
	}
	return plan, rolledBack, nil
}

// withImagesOf returns a template with the images of another, by the containers' names.
func withImagesOf(earlier, present corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template := present.DeepCopy()
	copyImages := func(from, to []corev1.Container) {
		for i := range to {
			if j := slices.IndexFunc(from, func(c corev1.Container) bool { return c.Name == to[i].Name }); j >= 0 {
				to[i].Image = from[j].Image
			}
		}
	}
	copyImages(earlier.Spec.InitContainers, template.Spec.InitContainers)
	copyImages(earlier.Spec.Containers, template.Spec.Containers)
	return *template
}

// IsFor reports whether a workload still has the pod template that the plan was made for.
func (p *WorkloadPlan) IsFor(obj *unstructured.Unstructured) bool {
	w, err := readWorkload(obj)
	return err == nil && hashOf(w.Spec.Template) == p.from
}

// Renew returns the plan for a workload whose pod template has changed. The target stays: the
// revision before the new one is the very one that the user set out to leave.
func (p *WorkloadPlan) Renew(obj *unstructured.Unstructured) (*WorkloadPlan, error) {
	renewed, _, err := revisions{}.planTo(obj, p.target, p.imagesOnly)
	if err != nil {
		return nil, err
	}
	renewed.Fault, renewed.left = p.Fault, append(slices.Clone(p.left), renewed.left...)
	if len(renewed.Abandoned) == 0 {
		renewed.Abandoned = p.Abandoned
	}
	return renewed, nil
}

// Apply returns a workload to the revision, and notes on it which revisions that abandons.
func (p *WorkloadPlan) Apply(obj *unstructured.Unstructured) error {
	if paused, _, _ := unstructured.NestedBool(obj.Object, "spec", "paused"); paused {
		return fmt.Errorf("its rollout is paused: run kubectl rollout resume %s/%s first", obj.GetKind(), obj.GetName())
	}
	if !p.IsFor(obj) {
		return errors.New("its pod template has changed since the rollback was planned")
	}
	var abandoned []string
	for _, hash := range append(abandonedBy(obj), p.left...) {
		if !slices.Contains(abandoned, hash) && hash != hashOf(p.template) && hash != hashOf(p.target.template) {
			abandoned = append(abandoned, hash)
		}
	}
	objmeta.SetAnnotation(obj, v1alpha1.AbandonedAnnotation, strings.Join(abandoned[max(0, len(abandoned)-maxAbandoned):], ","))
	return setTemplate(obj, p.template)
}

func setTemplate(obj *unstructured.Unstructured, template corev1.PodTemplateSpec) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&template)
	if err != nil {
		return err
	}
	return unstructured.SetNestedMap(obj.Object, fields, "spec", "template")
}
