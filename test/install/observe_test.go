package install_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// scrape returns the value of each series, by its name and labels as they are exposed.
func scrape(t *testing.T, s *sandbox.Sandbox) map[string]float64 {
	t.Helper()
	exposed, err := s.Replicas[0].Metrics(t.Context())
	must.Succeed(t, err)
	series := map[string]float64{}
	for _, sample := range regexp.MustCompile(`(?m)^(fluxguard_.*) (\S+)$`).FindAllStringSubmatch(exposed, -1) {
		series[sample[1]], err = strconv.ParseFloat(sample[2], 64)
		must.Succeed(t, err)
	}
	return series
}

func metrics(t *testing.T, s *sandbox.Sandbox) {
	before := scrape(t, s)
	kubectl(t, s, "-n", "shop", "delete", "deploy/web").expect(t, 1, "is locked by alice")
	kubectl(t, s, "-n", "shop", "create", "deployment", "bad", "--image=example.com/bad:1").expect(t, 1, "poison")
	if reconcile(t, s, "rival", "shop") == nil {
		t.Fatal("a second manager was admitted")
	}
	grown := func(series string) float64 { return before[series] + 1 }
	want := map[string]float64{
		`fluxguard_locks{scope="all"}`: 1, `fluxguard_locks{scope="images"}`: 0, `fluxguard_poison_entries`: 1, `fluxguard_stalled_managers`: 1,
	}
	for _, series := range []string{
		`fluxguard_decisions_total{rule="lock",verdict="denied"}`,
		`fluxguard_decisions_total{rule="poison",verdict="denied"}`,
		`fluxguard_decisions_total{rule="owner",verdict="denied"}`,
		`fluxguard_decision_reasons_total{reason="Locked",verdict="denied"}`,
		`fluxguard_decision_reasons_total{reason="ImageBanned",verdict="denied"}`,
		`fluxguard_decision_reasons_total{reason="OwnedByAnother",verdict="denied"}`,
		`fluxguard_decision_duration_seconds_count{rule="poison"}`,
	} {
		want[series] = grown(series)
	}
	var after map[string]float64
	sandbox.Eventually(t, func() (err error) {
		after = scrape(t, s)
		for series, value := range want {
			if got, found := after[series]; !found || got != value {
				err = errors.Join(err, fmt.Errorf("%s is %v, want %v", series, got, value))
			}
		}
		return err
	})
	if len(after) != len(before) {
		t.Errorf("the traffic took the series from %d to %d", len(before), len(after))
	}
	expires := s.Kubectl(t, "-n", "shop", "get", "deploy/web", "-o", `jsonpath={.metadata.annotations.fluxguard\.io/lock-expires}`)
	if got := time.Unix(int64(after["fluxguard_lock_next_expiry_timestamp_seconds"]), 0).UTC().Format(time.RFC3339); got != expires {
		t.Errorf("the next lock expires at %s, want %s", got, expires)
	}

	exposed := strings.Join(slices.Collect(maps.Keys(after)), "\n")
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		content, err := os.ReadFile("../../manifests/components/monitoring/" + file)
		must.Succeed(t, err)
		for _, name := range regexp.MustCompile(`fluxguard_\w+`).FindAllString(string(content), -1) {
			isTheWatchers := strings.HasPrefix(name, "fluxguard_drift_") // Package alert tests those.
			if !isTheWatchers && !regexp.MustCompile(`(?m)^`+name+`\b`).MatchString(exposed) {
				t.Errorf("%s uses %s, which the webhook does not expose", file, name)
			}
		}
	}
}

// denialRecords sends the review itself, to see the answer that the API server copies into its audit log.
func denialRecords(t *testing.T, s *sandbox.Sandbox) {
	const uid = "denial-records"
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		UID: uid, Operation: admissionv1.Delete, Namespace: "shop", Name: "web", UserInfo: authenticationv1.UserInfo{Username: "bob"},
		OldObject: runtime.RawExtension{Raw: []byte(s.Kubectl(t, "-n", "shop", "get", "deploy/web", "-o", "json"))},
	}})
	must.Succeed(t, err)
	client, err := rest.HTTPClientFor(rest.AnonymousClientConfig(s.Config))
	must.Succeed(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+s.WebhookAddress+match.Path(guard.CheckLock), bytes.NewReader(body))
	must.Succeed(t, err)
	response, err := client.Do(request)
	must.Succeed(t, err)
	defer response.Body.Close()
	var review admissionv1.AdmissionReview
	must.Succeed(t, json.NewDecoder(response.Body).Decode(&review))
	if review.Response.Allowed {
		t.Fatal("deleting the locked Deployment was admitted")
	}

	denial, hasCode := strings.CutPrefix(review.Response.Result.Message, "[Locked] ")
	if !hasCode {
		t.Errorf("the denial does not start with its code: %s", denial)
	}
	if want := map[string]string{"rule": "lock", "verdict": "denied", "reason": "Locked", "message": denial}; !maps.Equal(review.Response.AuditAnnotations, want) {
		t.Errorf("the audit annotations are %v, want %v", review.Response.AuditAnnotations, want)
	}
	type entry struct{ UID, Msg, Rule, Reason, Operation, Namespace, Name, User, Message string }
	var logged []entry
	for line := range strings.Lines(s.Replicas[0].Log()) {
		var e entry
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Errorf("the log has a line that is not JSON: %s", line)
		} else if e.UID == uid {
			logged = append(logged, e)
		}
	}
	if want := []entry{{uid, "denied", "lock", "Locked", "DELETE", "shop", "web", "bob", denial}}; !slices.Equal(logged, want) {
		t.Errorf("logged %+v, want %+v", logged, want)
	}
}
