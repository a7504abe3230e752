package admission_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// review sends a body straight to the webhook.
func (c cluster) review(route, body string) *admissionv1.AdmissionResponse {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, "https://"+c.WebhookAddress+"/validate/"+route, strings.NewReader(body))
	must.Succeed(c.t, err)
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	must.Succeed(c.t, err)
	defer response.Body.Close()
	var review admissionv1.AdmissionReview
	must.Succeed(c.t, json.NewDecoder(response.Body).Decode(&review))
	return review.Response
}

func malformedReviews(c cluster) {
	for _, route := range []string{"lock", "scale", "freeze", "contents", "hold", "poison", "poisonimage", "owner", "prune", "release"} {
		for _, body := range []string{
			"", "{", "[]", "{}", `{"request":{}}`, `{"request":{"operation":"UPDATE","object":{}}}`,
			`{"request":{"operation":"CREATE","object":7}}`, `{"request":{"uid":"` + strings.Repeat("x", 8<<20) + `"}}`,
		} {
			if answer := c.review(route, body); answer.Allowed || answer.Result.Code != http.StatusBadRequest {
				c.t.Errorf("%s: %.40q: got %+v", route, body, answer)
			}
		}
		// A review in good form gets its answer, whatever is in the objects.
		const odd = `{"apiVersion":"apps/v1","kind":"Deployment","spec":{"template":{"spec":{"containers":[7,{"image":[]}]}}},` +
			`"metadata":{"labels":{"fluxguard.io/locked":"all"},"annotations":7,"managedFields":[{"fieldsV1":7}],"ownerReferences":[7]}}`
		if answer := c.review(route, `{"request":{"uid":"odd","operation":"UPDATE","object":`+odd+`,"oldObject":{"metadata":[]}}}`); answer.UID != "odd" {
			c.t.Errorf("%s: got %+v", route, answer)
		}
	}
}

func releaseSecret(manifest string) string {
	release := &helmrelease.Release{Name: "pay", Namespace: "default", Manifest: manifest}
	release.Info.Status = "pending-install"
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1,
  metadata: {namespace: default, name: release, labels: {owner: helm}}, data: {release: %s}}`, object.ReleaseData(release))
}

func oversizedReleases(c cluster) {
	banned := pod(poison) + "\n---\n"
	comment := func(size int) string { return strings.Repeat("#", size) + "\n---\n" }
	for name, tc := range map[string]struct {
		manifest string
		admitted bool
		want     string
	}{
		"the fault is last":                         {comment(1<<20) + banned, false, "uses the poison image"},
		"too much to parse, and the fault is first": {strings.Repeat(banned, (5<<20)/len(banned)), false, "uses the poison image"},
		"too much to unpack": {
			banned + comment(2*helmrelease.MaxBytes), true,
			"Warning: fluxguard did not judge Secret release: the release expands past the limit of 32 MiB",
		},
	} {
		out, err := c.Run(c.t, "---\n"+releaseSecret(tc.manifest), "kubectl", "create", "--dry-run=server", "-f", "-")
		if (err == nil) != tc.admitted || !strings.Contains(out, tc.want) {
			c.t.Errorf("%s: got %v:\n%s", name, err, out)
		}
	}
}

// A release waits for its turn for as long as the API server's timeout allows, which here is no time at all.
func aLateReleaseIsNotPassedInSilence(c cluster) {
	secret := must.Value(object.Parse(releaseSecret(pod(poison))).MarshalJSON())
	review := `{"request":{"uid":"late","operation":"CREATE","object":` + string(secret) + `}}`
	if answer := c.review("release?timeout=25s", review); answer.Allowed {
		c.t.Errorf("in time: %+v", answer)
	}
	answer := c.review("release?timeout=1ns", review)
	if !answer.Allowed || !strings.Contains(fmt.Sprint(answer.Warnings), "did not judge") || c.warnings(guard.CodeReleaseUnjudged) != 1 {
		c.t.Errorf("too late: %+v", answer)
	}
}
