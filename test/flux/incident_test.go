package flux_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// wholeIncident goes from a bad release to the review afterwards.
func wholeIncident(s *scene) {
	received := s.receiveNotifications()
	s.serveChart()
	s.upgradeTo(idleWeb("1"), 1)
	s.upgradeTo(idleWeb("2"), 2)

	s.run("kubectl fluxguard lock hr/app --rollback --dry-run=server -m never")
	s.run("kubectl fluxguard lock hr/app --rollback -m <!channel>")
	s.expect("deploy/web", image, imageOf("web", "1"))
	for _, scope := range []string{"", " -A"} {
		if out, _ := s.try("kubectl fluxguard status" + scope); strings.Contains(out, "Not seen") || !strings.Contains(out, "helmrelease/app") {
			s.t.Errorf("status%s says:\n%s", scope, out)
		}
	}
	ban := "---\n{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: NS}, spec: {image: '" + imageOf("web", "2") + "', reason: leaks}}\n"
	revision := s.commit("repo", tree{"apps": helmRelease(idleWeb("3")) + ban})
	s.await("ks/apps", applied, "True "+revision)
	s.says("kubectl fluxguard unlock hr/app --revision "+revision, "OCIRepository/NS/repo is at revision "+revision, "image: "+imageOf("web", "3"))
	s.await("deploy/web", image, imageOf("web", "3"))

	// The same lock twice is two notifications. The last is announced as ending, since it was taken an hour ago.
	for range 2 {
		s.run("kubectl fluxguard lock deploy/web")
		s.run("kubectl fluxguard unlock deploy/web")
	}
	at := func(from time.Duration) string { return time.Now().Add(from).UTC().Format(time.RFC3339) }
	s.run(fmt.Sprintf(`kubectl patch deploy/web --type=merge --patch={"metadata":{"labels":{"fluxguard.io/locked":"all"},"annotations":{"fluxguard.io/locked-at":%q,"fluxguard.io/lock-expires":%q}}}`,
		at(-time.Hour), at(10*time.Second)))
	s.await("deploy/web", locked, "")
	s.upgradeTo(idleWeb("3"), 4)

	s.awaitSaying("kubectl fluxguard history poison/NS", "unbanned")
	s.says("kubectl fluxguard history poison/NS", "banned     Kustomization/NS/apps at "+revision)
	s.says("kubectl fluxguard history hr/app", "to roll back to revision 1", "<!channel>", "unlocked", "at revision "+revision)
	s.awaitSaying("kubectl fluxguard history deploy/web", "expired")
	if out := s.run("kubectl fluxguard history"); strings.Contains(out, "never") {
		s.t.Errorf("a dry-run is on record:\n%s", out)
	}
	if received == nil {
		return
	}
	want := []string{"app LockEnding", "app LockExpired", "app Locked", "app Locked", "app Locked", "app Locked", "app Unlocked", "app Unlocked", "app Unlocked", "apps Banned", "apps Unbanned"}
	sandbox.Eventually(s.t, func() error {
		if got := received(); !slices.Equal(got, want) {
			return fmt.Errorf("received %q, want %q", got, want)
		}
		return nil
	})
}

// receiveNotifications returns the subject and reason of each of fluxguard's notifications so far, sorted. It is nil without notification-controller.
func (s *scene) receiveNotifications() func() []string {
	if !s.has(notificationController) {
		return nil
	}
	var mu sync.Mutex
	var received []string
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct {
			InvolvedObject            struct{ Name, UID string }
			Severity, Reason, Message string
			Metadata                  map[string]string
		}
		err := json.NewDecoder(r.Body).Decode(&event)
		// Any of these would reach a pager or a commit status, or call a whole channel.
		isManagersUID := strings.Count(event.InvolvedObject.UID, "-") == 4
		if err != nil || event.Severity != "info" || event.Metadata["revision"] != "" || isManagersUID || strings.Contains(event.Message, "<!") {
			s.t.Errorf("%v: %+v", err, event)
		}
		mu.Lock()
		defer mu.Unlock()
		received = append(received, event.InvolvedObject.Name+" "+event.Reason)
	}))
	s.t.Cleanup(receiver.Close)
	s.apply(`{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Provider, metadata: {name: team, namespace: NS}, spec: {type: generic, address: "` + receiver.URL + `"}}`)
	s.apply(`{apiVersion: notification.toolkit.fluxcd.io/v1beta3, kind: Alert, metadata: {name: team, namespace: NS},
  spec: {providerRef: {name: team}, eventSources: [{kind: Kustomization, name: "*"}, {kind: HelmRelease, name: "*"}, {kind: GitRepository, name: prod}, {kind: OCIRepository, name: prod}]}}`)
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Sorted(slices.Values(received))
	}
}
