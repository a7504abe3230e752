package flux_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func driftReachesAnAlert(s *scene) {
	s.needs(notificationController)
	received := s.receiveNotifications()
	awaitReceived := func(want ...string) {
		s.t.Helper()
		sandbox.Eventually(s.t, func() error {
			if got := received(); !slices.Equal(got, want) {
				return fmt.Errorf("received %q, want %q", got, want)
			}
			return nil
		})
	}
	s.deploy(pair("1"))
	webhookArgs := s.Replicas[0].Args
	address := webhookArgs[slices.IndexFunc(webhookArgs, func(arg string) bool { return strings.HasPrefix(arg, "--notify-address=") })]
	watcher := s.Command(s.t.Context(), "kubectl-fluxguard", "drift", "ks/apps", "--namespace="+s.namespace, "--trigger=resource", address)
	must.Succeed(s.t, watcher.Start())
	defer func() { _, _ = watcher.Process.Kill(), watcher.Wait() }() // It ends by that signal.

	s.run("kubectl set env deploy/web DEBUG=1 --field-manager=dashboard")
	awaitReceived("apps Drifted")
	s.run("kubectl set env deploy/web DEBUG- --field-manager=dashboard")
	awaitReceived("apps Cleared", "apps Drifted")
	s.run("kubectl set env deploy/web DEBUG=1 --field-manager=dashboard")
	awaitReceived("apps Cleared", "apps Drifted", "apps Drifted")
}
