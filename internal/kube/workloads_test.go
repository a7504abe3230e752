package kube

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// An image that the search passes over would read as "nothing runs it".
func TestTheSearchMeetsEveryImageThatABanCovers(t *testing.T) {
	pod := object.Parse(`{apiVersion: v1, kind: Pod, metadata: {name: a},
		spec: {containers: [{image: a}, {image: b}], initContainers: [{image: c}], ephemeralContainers: [{image: d}], volumes: [{name: e}, {image: {reference: e}}]},
		status: {containerStatuses: [{imageID: f}], initContainerStatuses: [{imageID: g}], ephemeralContainerStatuses: [{imageID: h}]}}`)
	var builtIn int
	for _, kind := range kinds.Where(kinds.Kind.HasImages) {
		typed, err := scheme.Scheme.New(kind.GroupKind().WithVersion("v1"))
		if err != nil {
			continue
		}
		builtIn++
		workload := &unstructured.Unstructured{}
		workload.SetGroupVersionKind(kind.GroupKind().WithVersion("v1"))
		must.Succeed(t, unstructured.SetNestedField(workload.Object, pod.Object["spec"], strings.Split(kind.PodSpec, ".")...))
		var want, met []string
		for _, image := range guard.Images(workload) {
			want = append(want, image.Reference)
		}
		if kind.Kind == "Pod" {
			workload.Object["status"], want = pod.Object["status"], append(want, "f", "g", "h")
		}
		must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(workload.Object, typed))
		hasImage(reflect.ValueOf(typed), func(image string) bool {
			met = append(met, image)
			return false
		})
		slices.Sort(want)
		if slices.Sort(met); len(want) < 5 || !slices.Equal(met, want) {
			t.Errorf("%s: met %v, want %v", kind.Kind, met, want)
		}
	}
	if builtIn < 9 {
		t.Errorf("only %d kinds are built in", builtIn)
	}
}
