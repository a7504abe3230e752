package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// maxReviewBytes leaves room for two objects of the API server's 3 MiB limit.
const maxReviewBytes = 8 << 20

// request is the part of an AdmissionRequest that is used. Unlike the API's
// type it decodes the objects in the same pass, which halves the work.
type request struct {
	UID         types.UID                   `json:"uid"`
	Kind        metav1.GroupVersionKind     `json:"kind"`
	Resource    metav1.GroupVersionResource `json:"resource"`
	SubResource string                      `json:"subResource"`
	Namespace   string                      `json:"namespace"`
	Name        string                      `json:"name"`
	Operation   admissionv1.Operation       `json:"operation"`
	UserInfo    guard.User                  `json:"userInfo"`
	Object      kube.Fields                 `json:"object"`
	OldObject   kube.Fields                 `json:"oldObject"`
	DryRun      bool                        `json:"dryRun"`
	Options     struct {
		FieldManager string `json:"fieldManager"`
	} `json:"options"`
}

// decodeReview returns the request of an AdmissionReview, or nil if it has none.
func decodeReview(body []byte) (*request, error) {
	var review struct {
		Request *request `json:"request"`
	}
	if kube.Unmarshal(body, &review) != nil {
		return nil, errors.New("the body is no AdmissionReview") // The decoder's own error may quote a Secret.
	}
	return review.Request, nil
}

// requestReader uses its buffers again. The decoder copies all that it keeps.
type requestReader struct{ buffers sync.Pool }

// maxPooledBytes keeps the buffers of a burst of Helm releases out of the pool.
const maxPooledBytes = 64 << 10

func (reader *requestReader) read(w http.ResponseWriter, r *http.Request) (*request, error) {
	body, isReused := reader.buffers.Get().(*bytes.Buffer)
	if !isReused {
		body = &bytes.Buffer{}
	}
	defer func() {
		if body.Reset(); body.Cap() <= maxPooledBytes {
			reader.buffers.Put(body)
		}
	}()
	body.Grow(int(min(max(r.ContentLength, 0), maxReviewBytes)) + bytes.MinRead)
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxReviewBytes)); err != nil {
		return nil, fmt.Errorf("reading the AdmissionReview: %w", err)
	}
	req, err := decodeReview(body.Bytes())
	if err != nil {
		return nil, err
	}
	if req == nil {
		return nil, errors.New("the AdmissionReview has no request")
	}
	wantsNew, wantsOld := req.Operation != admissionv1.Delete, req.Operation != admissionv1.Create
	if (req.Object != nil) != wantsNew || (req.OldObject != nil) != wantsOld {
		return req, fmt.Errorf("object and oldObject do not fit the operation %q", req.Operation)
	}
	return req, nil
}

// forGuard returns the request as the rules take it.
func (r *request) forGuard() *guard.Request {
	req := &guard.Request{User: r.UserInfo, FieldManager: r.Options.FieldManager}
	// The objects have the name when the request has none: for generateName,
	// and for each object of a collection that is deleted.
	if r.Object != nil {
		req.New = &unstructured.Unstructured{Object: r.Object}
		req.ID = objmeta.IDOf(req.New)
	}
	if r.OldObject != nil {
		req.Old = &unstructured.Unstructured{Object: r.OldObject}
		req.ID = objmeta.IDOf(req.Old)
	}
	return req
}

func writeResponse(w http.ResponseWriter, response *admissionv1.AdmissionResponse) {
	w.Header().Set("Content-Type", "application/json")
	// If the API server has hung up, there is nobody left to tell.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Response: response,
	})
}
