package install_test

import (
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// TestOperation starts from a default install, in which Flux has applied shop and alice has locked
// its Deployment. Each step leaves that as it is.
func TestOperation(t *testing.T) {
	t.Parallel()
	s := sandbox.New(t, sandbox.Options{NoControllerManager: true})
	must.Succeed(t, reconcile(t, s, "shop", "shop"))
	s.Kubectl(t, "fluxguard", "lock", "-n", "shop", "deploy/web", "--for=1h", "-m", "incident", "--as=alice", "--as-group=system:masters")
	s.Kubectl(t, "fluxguard", "poison", "add", "example.com/bad:1")

	for _, step := range []step[*sandbox.Sandbox]{
		{"completion", completion},
		{"the webhook's account", webhookAccount},
		{"roles for people", userRoles},
		{"metrics", metrics},
		{"records of a denial", denialRecords},
		{"certificate rotation", rotation},
		{"stale holds", staleHolds},
		{"check warns of expiry and skew", checkWarns},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(t, s) })
	}
}

func completion(t *testing.T, s *sandbox.Sandbox) {
	complete := func(want string, words ...string) {
		t.Helper()
		// The shell reads only standard output.
		output, err := s.Command(t.Context(), "kubectl", append([]string{"__complete", "fluxguard"}, words...)...).Output()
		outcomeOf(t, string(output), err).expect(t, 0, `\A`+want+`:\d+$`)
	}
	s.Kubectl(t, "-n", "shop", "create", "deployment", "worker", "--image=example.com/worker:1")
	complete(`unlock\t.*\n`, "unl")
	complete(`deployments/\n`, "lock", "deploym")
	complete(`deploy/web\ndeploy/worker\n`, "lock", "-n", "shop", "deploy/")
	complete(`worker\n`, "lock", "-n", "shop", "deploy", "web", "")
	complete(`deploy/web\n`, "unlock", "-n", "shop", "deploy/")
	complete(`ks/shop\n`, "drift", "ks/")
	complete(`ns/shop\n`, "owners", "ns/s")
	complete(`shop\n`, "locks", "-n", "sh")
	complete(`\S*bad\S*\n`, "poison", "remove", "")
	complete(`(?s).*\nmonitoring\n.*`, "install", "--component", "")
	complete(``, "lock", "nothing/")
}

// staleHolds uses a kind that the webhook does not track, so that nothing else lifts the hold.
func staleHolds(t *testing.T, s *sandbox.Sandbox) {
	flux, err := fluxsim.New(s.Config)
	must.Succeed(t, err)
	must.Succeed(t, s.Apply(t.Context(), fluxsim.Kustomization("default", "accounts", "accounts")))
	must.Succeed(t, flux.Reconcile(t.Context(), "default", "accounts", "apiVersion: v1\nkind: ServiceAccount\nmetadata: {namespace: default, name: robot}"))
	s.Kubectl(t, "fluxguard", "lock", "serviceaccount/robot")
	s.Kubectl(t, "label", "serviceaccount/robot", "fluxguard.io/locked-")

	kubectl(t, s, "fluxguard", "check").expect(t, 1, `^holds +failed +ServiceAccount/default/robot is held .*\n +-> kubectl fluxguard check --lift-stale-holds$`)
	kubectl(t, s, "fluxguard", "check", "--lift-stale-holds").expect(t, 0, `^holds +ok +lifted 1 stale hold`)
	kubectl(t, s, "get", "serviceaccounts,deployments", "-A", "-l", "kustomize.toolkit.fluxcd.io/reconcile", "-o", "name").expect(t, 0, `\Adeployment.apps/web\n\z`)
}

func checkWarns(t *testing.T, s *sandbox.Sandbox) {
	s.Kubectl(t, "-n", "fluxguard-system", "set", "image", "deploy/fluxguard", "webhook=example.com/fluxguard:v999.0.0")
	must.Succeed(t, s.IssueCertificate(t.Context(), 24*time.Hour))
	kubectl(t, s, "fluxguard", "check").expect(t, 0,
		`^certificate +warning .*\n +-> .*describe certificates`, `^version +warning .*v999.0.0\n +-> kubectl krew upgrade`, `^replicas +warning +0 of 2`)

	kubectl(t, s, "fluxguard", "check", "-o", "json").expect(t, 0, `"check": "lock rule",\s+"status": "ok",\s+"detail": ".*",\s+"reason": "LockInvalid"`)

	must.Succeed(t, s.IssueCertificate(t.Context(), -time.Minute))
	awaitKubectl(t, s, `^lock rule +failed .*certificate has expired`, "fluxguard", "check").expect(t, 1, `^certificate +failed +it expired at`)
}
