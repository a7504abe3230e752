package rollback

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// Reading the revisions is tested against the controller manager in test/stories.

func revisionOf(image string, numbers ...int64) *revision {
	return &revision{numbers: numbers, template: must.Value(readWorkload(object.Deployment(image).Unstructured)).Spec.Template}
}

func (r *revision) serving() *revision {
	r.serves = true
	return r
}

func (r *revision) retiredAt(second int64) *revision {
	r.retired = time.Unix(second, 0)
	return r
}

func lastGood() Wish {
	return Wish{FindBanned: func(*unstructured.Unstructured) string { return "" }}
}

func TestWhereAWorkloadGoesBackTo(t *testing.T) {
	one, two, now := func() *revision { return revisionOf("web:1", 1) }, func() *revision { return revisionOf("web:2", 2) }, revisionOf("web:now", 9)
	for name, tc := range map[string]struct {
		all  revisions
		want int64
	}{
		"the one before":                 {revisions{one().retiredAt(1), two().retiredAt(2), now}, 2},
		"one that serves beside another": {revisions{one().serving(), two().serving(), now}, 2},
		"the one that still serves":      {revisions{one().serving(), two(), now}, 1},
		"the one that served for longer": {revisions{one().retiredAt(5), two().retiredAt(2), now}, 1},
		"behind a rollout undo":          {revisions{revisionOf("web:0", 0), two(), revisionOf("web:now", 1, 3)}, 0},
		"the target of a rollout undo":   {revisions{two(), revisionOf("web:1", 1, 3), revisionOf("web:now", 4)}, 3},
	} {
		plan, err := tc.all.plan(object.Deployment("web:now").Unstructured, lastGood())
		if err != nil || plan.Revision != tc.want {
			t.Errorf("%s: got %+v and %v, want %d", name, plan, err, tc.want)
		}
	}
}

func TestATemplateThatKubernetesHasYetToSeeIsThePresentOne(t *testing.T) {
	unseen := object.Deployment("web:3").Patch("kubectl", "{metadata: {generation: 3}, status: {observedGeneration: 2}}")
	if plan := must.Value(revisions{revisionOf("web:1", 1), revisionOf("web:2", 2)}.plan(unseen.Unstructured, lastGood())); plan.Revision != 2 {
		t.Errorf("it goes to revision %d", plan.Revision)
	}
}

func TestAPlanIsForOneTemplate(t *testing.T) {
	all, bad := revisions{revisionOf("web:1", 1), revisionOf("web:2", 2)}, object.Deployment("web:2")
	wish := lastGood()
	wish.ImagesOnly = true
	plan := must.Value(all.plan(bad.Unstructured, wish))
	must.Match(t, Images(Record(plan.Abandoned)), "web:2")

	upgraded := object.Deployment("web:3").Patch("kubectl", "spec: {template: {spec: {hostname: new}}}")
	_, err := upgraded.Edited(plan.Apply)
	must.Error(t, err, "has changed since the rollback was planned")
	renewed := must.Value(plan.Renew(upgraded.Unstructured))
	rolledBack := must.Value(upgraded.Edited(renewed.Apply))
	hostname, _, _ := unstructured.NestedString(rolledBack.Object, "spec", "template", "spec", "hostname")
	if got := fmt.Sprintf("%s %s %v", guard.Images(rolledBack.Unstructured)[0].Reference, hostname, renewed.Abandoned); got != "web:1 new [web:3]" {
		t.Errorf("got %s", got)
	}
	if abandoned := abandonedBy(rolledBack.Unstructured); len(abandoned) != 2 || !slices.Contains(abandoned, hashOf(all[1].template)) {
		t.Errorf("it abandons %v", abandoned)
	}

	_, err = bad.Patch("kubectl", "spec: {paused: true}").Edited(plan.Apply)
	must.Error(t, err, "kubectl rollout resume Deployment/web")
}
