package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// capture returns the AdmissionReview that the API server makes of an update of a Deployment.
// The update is refused, so it changes nothing.
func (c *cluster) capture(ctx context.Context, update write) (review []byte, err error) {
	var seen atomic.Pointer[[]byte]
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && json.Valid(body) {
			seen.Store(&body)
		}
		http.Error(w, "captured", http.StatusTeapot)
	}))
	defer server.Close()

	config := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "capture-"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "capture.example.com",
			ClientConfig: admissionv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"deployments"}},
			}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
	if err := c.Client.Create(ctx, config); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.Client.Delete(ctx, config)) }()

	reaches := func(w write) error {
		seen.Store(nil)
		if err := c.send(ctx, w); seen.Load() == nil {
			return errors.Join(errors.New("the API server sent no review"), err)
		}
		return nil
	}
	// Until the API server has the configuration, a real write might get through.
	if err := eventually(ctx, func() error { return reaches(update.asDryRun()) }); err != nil {
		return nil, err
	}
	if err := reaches(update); err != nil {
		return nil, err
	}
	return *seen.Load(), nil
}
