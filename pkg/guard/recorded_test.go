package guard_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

// recording is a request that a real controller or client sent on Kubernetes 1.34.3, with its
// owner as that stood just before. Want and Why are model-labelled.
type recording struct {
	Want, Why string
	Cluster   []runtime.RawExtension
	Review    admissionv1.AdmissionReview
}

func readRecording(t *testing.T, path string) (r recording) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func recorded(raw runtime.RawExtension) object.Object {
	if raw.Raw == nil {
		return object.Object{}
	}
	return object.Parse(string(raw.Raw))
}

func TestRecordedRequests(t *testing.T) {
	paths, err := filepath.Glob("testdata/recorded/*.json")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no recordings: %v", err)
	}
	// The recorded release renders this Namespace.
	claimed := recorded(readRecording(t, "testdata/recorded/helmrelease-claims-namespace.json").Review.Request.OldObject)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := readRecording(t, path)
			objects := with(claimed)
			for _, raw := range r.Cluster {
				objects = append(objects, recorded(raw))
			}
			verdict, err := replay(t, newCluster(objects...).guard(), r.Review.Request)
			if err != nil || verdict.Denied() != (r.Want == "deny") {
				t.Errorf("got %q, %v; want to %s: %s", verdict.Denial, err, r.Want, r.Why)
			}
		})
	}
}

func replay(t *testing.T, g *guard.Guard, sent *admissionv1.AdmissionRequest) (guard.Verdict, error) {
	var options metav1.UpdateOptions
	if err := json.Unmarshal(sent.Options.Raw, &options); err != nil {
		return guard.Verdict{}, err
	}
	request := client{sent.UserInfo.Username, options.FieldManager}.request(recorded(sent.OldObject), recorded(sent.Object))
	if sent.Kind.Kind != "Secret" {
		return g.Judge(t.Context(), guard.CheckOwner, request)
	}
	data, _, _ := unstructured.NestedString(request.New.Object, "data", "release")
	stored, err := helmrelease.Decode(data)
	if err != nil {
		return guard.Verdict{}, err
	}
	return judgeRelease(t.Context(), g, stored)
}
