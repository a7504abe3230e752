package kube

import (
	"errors"
	"fmt"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
)

func patchFor(obj *unstructured.Unstructured, edit Edit) ([]byte, error) {
	edited, err := changedBy(obj, edit)
	if edited == nil {
		return nil, err
	}
	return mergePatch(obj, edited)
}

func TestPatchFor(t *testing.T) {
	obj := &unstructured.Unstructured{}
	obj.SetResourceVersion("7")
	obj.SetLabels(map[string]string{"team": "blue", "tier": "prod"})
	for value, want := range map[string]string{
		"blue": "",
		"red":  `{"metadata":{"labels":{"team":"red"},"resourceVersion":"7"}}`,
		"":     `{"metadata":{"labels":{"team":null},"resourceVersion":"7"}}`,
	} {
		patch, err := patchFor(obj, func(obj *unstructured.Unstructured) error {
			objmeta.SetLabel(obj, "team", value)
			return nil
		})
		if err != nil || string(patch) != want || obj.GetLabels()["team"] != "blue" {
			t.Errorf("setting %q: got %s, %v; want %s and the object unchanged", value, patch, err, want)
		}
	}
}

// The patch must be the one that the library makes of the two objects whole.
func TestPatchForLeavesOutOnlyWhatIsUnchanged(t *testing.T) {
	states := []string{
		`{"a":1}`, `{"a":{}}`, `{"a":null}`, `{"a":[1,2]}`, `{"a":[1]}`, `{"a":{"b":1,"c":{"d":2}}}`, `{"a":{"b":1,"c":{}}}`, `{"a":{"b":1}}`, `{}`,
	}
	withSpec := func(spec string) ([]byte, *unstructured.Unstructured) {
		text, obj := fmt.Appendf(nil, `{"kind":"A","metadata":{"resourceVersion":"7"},"spec":%s}`, spec), &unstructured.Unstructured{}
		must.Succeed(t, obj.UnmarshalJSON(text))
		return text, obj
	}
	for _, from := range states {
		for _, to := range states {
			beforeText, before := withSpec(from)
			afterText, after := withSpec(to)
			whole, err := jsonpatch.CreateMergePatch(beforeText, afterText)
			must.Succeed(t, err)
			want, err := jsonpatch.MergeMergePatches(whole, []byte(`{"metadata":{"resourceVersion":"7"}}`))
			must.Succeed(t, err)
			got, err := patchFor(before, func(obj *unstructured.Unstructured) error { obj.Object = after.Object; return nil })
			must.Succeed(t, err)
			if (got == nil) != (from == to) || got != nil && !jsonpatch.Equal(got, want) {
				t.Errorf("%s to %s: got %s, want %s", from, to, got, want)
			}
		}
	}
}

func TestIsAboutOneKind(t *testing.T) {
	for err, want := range map[error]bool{
		apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")): true,
		apierrors.NewServiceUnavailable("metrics"):                           true,
		apierrors.NewUnauthorized("expired"):                                 false,
		errors.New("connection refused"):                                     false,
		nil:                                                                  false,
	} {
		if got := IsAboutOneKind(err); got != want {
			t.Errorf("%v: got %t", err, got)
		}
	}
}
