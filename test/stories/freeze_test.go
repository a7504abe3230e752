package stories_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// A window passes its edges while no replica leads, and then while none runs.
func TestAFreezeNeedsNoTick(t *testing.T) {
	t.Parallel()
	sandbox.Program(t, "kubectl-fluxguard")
	box := sandbox.New(t, sandbox.Options{NoControllerManager: true, WebhookArgs: []string{"--shutdown-delay=0s"}})
	replica := box.Replicas[0]
	run := func(line string) string {
		out, _ := box.Run(t, "", "kubectl", strings.Fields(line)...) // The output tells.
		return out
	}
	await := func(line, saying string) {
		t.Helper()
		sandbox.Eventually(t, func() error {
			if out := run(line); !strings.Contains(out, saying) {
				return fmt.Errorf("%s does not say %q:\n%s", line, saying, out)
			}
			return nil
		})
	}
	const deploy, label = "create deployment web -n shop --image=web:1 --dry-run=server", `get namespace shop -o jsonpath=({.metadata.labels.fluxguard\.io/freeze})`
	schedule := func(from, to time.Time) {
		t.Helper()
		await(fmt.Sprintf("fluxguard freeze add sale --namespace-selector kubernetes.io/metadata.name=shop --from %s --to %s --timeout 0",
			from.UTC().Format(time.RFC3339), to.UTC().Format(time.RFC3339)), "freeze.fluxguard.io/sale")
	}
	run("create namespace shop")
	run("create deployment running -n shop --image=web:1")
	run("create clusterrolebinding reloader --clusterrole=cluster-admin --serviceaccount=shop:reloader")
	schedule(time.Now().Add(time.Hour), time.Now().Add(2*time.Hour))
	await(label, "(scheduled)")

	must.Succeed(t, replica.Kill())
	if out := run(deploy); !strings.Contains(out, "created") {
		t.Fatalf("an outage outside a window: %s", out)
	}

	// Another process has the Lease for the next hour, and does nothing.
	takeLease := func(seconds int) {
		await(fmt.Sprintf(`patch lease fluxguard --type=merge -p {"spec":{"holderIdentity":"stuck","leaseDurationSeconds":%d}} -n fluxguard-system`, seconds), "patched")
	}
	takeLease(3600)
	must.Succeed(t, replica.Start(t.Context()))
	from, to := time.Now().Add(3*time.Second).Truncate(time.Second), time.Now().Add(15*time.Second).Truncate(time.Second)
	schedule(from, to)
	await(deploy, "under Freeze/sale")
	if time.Now().Before(from) || run(label) != "(scheduled)" {
		t.Errorf("it is frozen before %s, or with the label %s", from, run(label))
	}
	await(deploy, "created")
	if time.Now().Before(to) {
		t.Errorf("it is open before %s", to)
	}

	takeLease(1)
	schedule(time.Now(), time.Now().Add(time.Hour))
	await(label, "(active)")
	must.Succeed(t, replica.Kill())
	await(deploy, "failed calling webhook")
	if out := run("set env deploy/running -n shop STAKATER_DB_SECRET=1 --field-manager=Reloader --as=system:serviceaccount:shop:reloader"); !strings.Contains(out, "updated") {
		t.Errorf("a restart by Reloader in an outage: %s", out)
	}
	run("delete freeze sale")
	// Writes still fail, so the Namespace is not open.
	await("fluxguard freeze check -n shop", "still marked for a window that has ended")
	must.Succeed(t, replica.Start(t.Context()))
	await(deploy, "created")
	takeLease(1)
	await(label, "()")
}
