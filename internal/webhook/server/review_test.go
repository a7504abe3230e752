package server

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fluxguard/fluxguard/pkg/guard"
)

func TestDecodeReview(t *testing.T) {
	got, err := decodeReview([]byte(`{"kind": "AdmissionReview", "request": {
		"uid": "1", "kind": {"group": "apps", "version": "v1", "kind": "Deployment"}, "requestKind": {"kind": "Other"},
		"resource": {"group": "apps", "version": "v1", "resource": "deployments"}, "subResource": "scale",
		"namespace": "shop", "name": "web", "operation": "CREATE", "userInfo": {"username": "alice", "groups": ["dev"]},
		"object": {"n": 1}, "oldObject": null, "dryRun": true, "options": {"kind": "CreateOptions", "fieldManager": "helm"}}}` + "\n"))
	want := &request{
		UID: "1", Kind: metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
		Resource: metav1.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}, SubResource: "scale",
		Namespace: "shop", Name: "web", Operation: "CREATE", UserInfo: guard.User{Username: "alice", Groups: []string{"dev"}},
		Object: map[string]any{"n": int64(1)}, DryRun: true,
	}
	want.Options.FieldManager = "helm"
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestDecodeReviewRefusesWhatIsMalformed(t *testing.T) {
	for name, body := range map[string]string{
		"empty":               "",
		"a list":              "[]",
		"cut short":           `{"request": {"object": {"a": "b"}`,
		"text after the end":  `{"request": {}} x`,
		"an object is a list": `{"request": {"object": []}}`,
		"a broken number":     `{"request": {"object": {"n": 1-2}}}`,
		"nested too deep":     `{"request": {"object": {"a": ` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + "}}}",
	} {
		if req, err := decodeReview([]byte(body)); err == nil {
			t.Errorf("%s: decoded as %+v", name, req)
		}
	}
}

// FuzzDecodeReview holds the objects to what Kubernetes' own decoder makes of them.
func FuzzDecodeReview(f *testing.F) {
	f.Add(`{"a": [1, -2, 9007199254740993, 18446744073709551616, 1.0, 1e3, 0.5], "b": [], "c": {}, "d": null, "e": true}`)
	f.Add(`{"": "", "k:{\"name\":\"app\"}": {".": {}}, "text": "\u003c\n\\ é \ud83d\ude00", "a": 1, "a": [[{}]]}`)
	f.Add(`{"a": {"fieldsV1": {"f:a": {}, "f:a": 1}}, "b": {"fieldsV1": {"f:a": {}, "f:a": 1}}, "fieldsV1": {"fieldsV1": [2]}}`)
	f.Add(`{"a": [1,`)
	f.Fuzz(func(t *testing.T, object string) {
		got, err := decodeReview(fmt.Appendf(nil, `{"request": {"object": %s}}`, object))
		var want map[string]any
		// The API server sends only valid text.
		if kjson.Unmarshal([]byte(object), &want) != nil || !utf8.ValidString(object) {
			return
		}
		if err != nil || !reflect.DeepEqual(map[string]any(got.Object), want) {
			t.Errorf("got %+v, %v\nwant %v", got, err, want)
		}
	})
}
