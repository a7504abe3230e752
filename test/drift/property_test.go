package drift_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/fluxcd/pkg/ssa/normalize"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/property"
)

// edits change a Deployment in each way that server-side apply treats apart:
// scalars, defaults, granular and atomic maps, keyed and atomic lists, order.
func edits() []func(*rapid.T, *appsv1.Deployment) {
	word := func(t *rapid.T) string { return rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "word") }
	words := func(t *rapid.T) []string {
		return rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b", "c"}), rapid.ID).Draw(t, "words")
	}
	pairs := func(t *rapid.T) map[string]string {
		values := map[string]string{}
		for _, key := range words(t) {
			values[key] = word(t)
		}
		return values
	}
	number := func(t *rapid.T) *int32 { return rapid.Ptr(rapid.Int32Range(0, 2), true).Draw(t, "number") }
	pod := func(d *appsv1.Deployment) *corev1.PodSpec { return &d.Spec.Template.Spec }
	main := func(d *appsv1.Deployment) *corev1.Container { return &pod(d).Containers[0] }

	return []func(*rapid.T, *appsv1.Deployment){
		func(t *rapid.T, d *appsv1.Deployment) { d.Labels = pairs(t) },
		func(t *rapid.T, d *appsv1.Deployment) { d.Spec.Template.Annotations = pairs(t) },
		func(t *rapid.T, d *appsv1.Deployment) { d.Spec.Replicas = number(t) },
		func(t *rapid.T, d *appsv1.Deployment) { d.Spec.RevisionHistoryLimit = number(t) },
		func(t *rapid.T, d *appsv1.Deployment) { pod(d).NodeSelector = pairs(t) },
		func(t *rapid.T, d *appsv1.Deployment) { pod(d).HostPID = rapid.Bool().Draw(t, "hostPID") },
		func(t *rapid.T, d *appsv1.Deployment) { main(d).Image = word(t) },
		func(t *rapid.T, d *appsv1.Deployment) { main(d).Args = words(t) },
		func(_ *rapid.T, d *appsv1.Deployment) { slices.Reverse(main(d).Env) },
		func(_ *rapid.T, d *appsv1.Deployment) { slices.Reverse(pod(d).Containers) },
		func(t *rapid.T, d *appsv1.Deployment) {
			main(d).Env = nil
			for _, name := range words(t) {
				main(d).Env = append(main(d).Env, corev1.EnvVar{Name: name, Value: word(t)})
			}
		},
		func(t *rapid.T, d *appsv1.Deployment) {
			name := word(t)
			main(d).Env = append(slices.DeleteFunc(main(d).Env, func(e corev1.EnvVar) bool { return e.Name == name }),
				corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}})
		},
		func(t *rapid.T, d *appsv1.Deployment) {
			pod(d).Containers = pod(d).Containers[:1]
			if name := word(t); name != main(d).Name && rapid.Bool().Draw(t, "sidecar") {
				pod(d).Containers = append(pod(d).Containers, corev1.Container{Name: name, Image: word(t)})
			}
		},
		func(t *rapid.T, d *appsv1.Deployment) {
			pod(d).Tolerations = nil
			for _, key := range words(t) {
				effect := rapid.SampledFrom([]corev1.TaintEffect{"", corev1.TaintEffectNoSchedule}).Draw(t, "effect")
				pod(d).Tolerations = append(pod(d).Tolerations, corev1.Toleration{Key: key, Effect: effect})
			}
		},
		func(t *rapid.T, d *appsv1.Deployment) {
			protocol := rapid.SampledFrom([]corev1.Protocol{"", corev1.ProtocolUDP}).Draw(t, "protocol")
			main(d).Ports = []corev1.ContainerPort{{ContainerPort: rapid.Int32Range(80, 81).Draw(t, "port"), Protocol: protocol}}
		},
		func(t *rapid.T, d *appsv1.Deployment) {
			cpu := rapid.SampledFrom([]string{"1", "1000m", "0.5"}).Draw(t, "cpu")
			main(d).Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
		},
	}
}

func edit(t *rapid.T, d *appsv1.Deployment, most int) {
	all := edits()
	for range rapid.IntRange(0, most).Draw(t, "edits") {
		all[rapid.IntRange(0, len(all)-1).Draw(t, "edit")](t, d)
	}
}

// testLocalComparisonIsSound deploys a random Deployment, lets Git and people
// change it, and holds the local comparison to the API server's dry-run.
func testLocalComparisonIsSound(t *testing.T, c cluster) {
	n := c.tenant(t, "property")
	apply := func(t *rapid.T, d *appsv1.Deployment, options ...client.ApplyOption) (wanted, result *unstructured.Unstructured, err error) {
		if wanted, err = normalize.ToUnstructured(d); err != nil || normalize.Unstructured(wanted) != nil {
			t.Fatalf("normalising: %v", err)
		}
		result = wanted.DeepCopy()
		options = append(options, client.FieldOwner(fluxsim.FieldManager), client.ForceOwnership)
		return wanted, result, n.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(result), options...)
	}

	var cases, clean, changed int
	property.Check(t, 200, func(t *rapid.T) {
		cases++
		git := &appsv1.Deployment{
			TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
			ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: fmt.Sprint("case-", cases)},
		}
		git.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}
		git.Spec.Template.Labels = git.Spec.Selector.MatchLabels
		git.Spec.Template.Spec.Containers = []corev1.Container{{Name: "web", Image: "web"}}
		edit(t, git, 12)
		if _, _, err := apply(t, git); err != nil {
			t.Fatal(err)
		}

		edited := &appsv1.Deployment{}
		if err := n.Client.Get(t.Context(), client.ObjectKeyFromObject(git), edited); err != nil {
			t.Fatal(err)
		}
		edit(t, edited, 2)
		if err := n.Client.Update(t.Context(), edited, client.FieldOwner("alice")); err != nil {
			t.Fatal(err)
		}
		applied := rapid.Bool().Draw(t, "Git is as applied")
		if !applied {
			edit(t, git, 2)
		}

		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(git.GroupVersionKind())
		if err := n.Client.Get(t.Context(), client.ObjectKeyFromObject(git), live); err != nil {
			t.Fatal(err)
		}
		wanted, result, refused := apply(t, git, client.DryRunAll)
		same := func(other *unstructured.Unstructured) bool {
			return reflect.DeepEqual(result.Object["spec"], other.Object["spec"]) && maps.Equal(result.GetLabels(), other.GetLabels())
		}
		local := compare.Local(wanted, live, compare.Options{FieldManager: fluxsim.FieldManager, Applied: applied})
		suspected := slices.ContainsFunc(local, func(d compare.Difference) bool { return !d.Foreign })
		switch {
		case !suspected && (refused != nil || !same(live)):
			t.Fatalf("called clean, but the dry-run (error: %v) changes %+v", refused, compare.Exact(result, live))
		case !suspected:
			clean++
		case refused == nil && !same(live):
			changed++
			if len(compare.Exact(result, live)) == 0 {
				t.Fatalf("the dry-run changes the object, but no field is named")
			}
		}
	})
	// Suspecting everything would be sound too, and useless.
	if clean < cases/4 || changed < cases/10 {
		t.Errorf("of %d cases, %d were called clean and %d changed", cases, clean, changed)
	}
	t.Logf("%d cases: %d clean without a dry-run, %d changed", cases, clean, changed)
}
