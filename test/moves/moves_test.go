// Package moves_test moves a Namespace, with a ConfigMap and a PersistentVolumeClaim, from one
// Kustomization to another in a single commit. No order of events may lose any of the three.
package moves_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func TestAMoveLosesNothing(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{Replicas: 2, NoControllerManager: true, WebhookArgs: []string{"--shutdown-delay=0"}})
	flux, err := fluxsim.New(s.Config)
	must.Succeed(t, err)
	play := func(t *testing.T, name string, events func(*move)) {
		t.Run(name, func(t *testing.T) {
			m := newMove(t, s, flux, name)
			events(m)
			m.settle()
		})
	}

	// Each order of the three reconciles that follow the refused claim.
	for _, order := range []string{
		"old-old-old", "old-old-new", "old-new-old", "old-new-new",
		"new-old-old", "new-old-new", "new-new-old", "new-new-new",
	} {
		play(t, order, func(m *move) {
			m.commit("old")
			m.refused("new", "is owned by")
			for side := range strings.SplitSeq(order, "-") {
				_ = m.reconcile(side) // either may be refused; settle judges the end
			}
		})
	}
	play(t, "retry", retryWipesTheCondition)
	play(t, "old-deleted", oldOwnerIsDeleted)
	play(t, "old-first", oldOwnerGoesFirst)
	play(t, "two-old-owners", twoOldOwners)
	play(t, "transfer-first", transferBeforeTheCommit)
	play(t, "transfer-long-ago", earlierTransferIsSpent)
	play(t, "default-account", underADefaultAccount)
	play(t, "stalled-heir", heirIsStalledOnSomethingElse)
	play(t, "protected", namespaceHasAnOptOut)
	play(t, "restart", restartInBetween)
	play(t, "outage-over", outageEndsBeforeThePrune)
	play(t, "outage", outageCoversThePrune)
}

func retryWipesTheCondition(m *move) {
	m.commit("old")
	m.refused("new", "is owned by")
	m.awaitRecord(true)
	must.Succeed(m.t, m.flux.Begin(m.t.Context(), home, m.manager("new")))
	m.letsGo()
}

func oldOwnerIsDeleted(m *move) {
	m.commit("old")
	m.refused("new", "is owned by")
	m.Kubectl(m.t, "delete", "kustomization", m.manager("old"), "--wait=false")
	m.letsGo()
	must.Succeed(m.t, m.reconcile("new"))
	must.Succeed(m.t, m.reconcile("old"))
	delete(m.git, "old")
	if left := m.Kubectl(m.t, "get", "kustomization", m.manager("old"), "--ignore-not-found"); left != "" {
		m.t.Fatalf("the old Kustomization is stuck:\n%s", left)
	}
}

// Flux reports only its first error, so one of the old owners is not named.
func twoOldOwners(m *move) {
	m.deploy("other")
	m.commit("old", "other")
	m.refused("new", "is owned by")
	m.refused("other", "cannot be pruned")
	m.refused("old", "cannot be pruned")
}

// Under Flux alone, this order deletes everything.
func transferBeforeTheCommit(m *move) {
	m.Kubectl(m.t, "fluxguard", "transfer", "ns/"+m.manager("old"), "--to", "ks/"+home+"/"+m.manager("new"))
	m.commit("old")
	must.Succeed(m.t, m.reconcile("old")) // or a new owner that depends on it would never start
	must.Succeed(m.t, m.reconcile("new"))
}

// The old owner sends no delete for the Namespace, and must still be seen to have dropped it.
func namespaceHasAnOptOut(m *move) {
	protect := []string{"fluxguard", "protect", "pvc/data", "-n", m.manager("old")}
	m.Kubectl(m.t, protect...)
	m.commit("old")
	m.refused("new", "is owned by")
	m.refused("old", "cannot be pruned")
	must.Succeed(m.t, m.reconcile("new"))
	m.Kubectl(m.t, append(protect, "--undo")...)
}

// Nobody tells fluxguard which account Flux impersonates.
func underADefaultAccount(m *move) {
	m.Kubectl(m.t, "create", "clusterrolebinding", "applier", "--clusterrole=cluster-admin", "--serviceaccount="+home+":flux-applier")
	m.flux.DefaultServiceAccount = "flux-applier"
	m.t.Cleanup(func() { m.flux.DefaultServiceAccount = "" })
	m.commit("old")
	m.refused("new", "is owned by")
	m.letsGo()
}

// A manager that is stalled on something else hides that it wants the Namespace, with all in it.
func heirIsStalledOnSomethingElse(m *move) {
	m.git["new"] = "{apiVersion: v1, kind: Namespace, metadata: {name: " + m.manager("new") + ", labels: {fluxguard.io/locked: nonsense}}}\n"
	m.commit("old")
	m.refused("new", "denied the request")
	m.refused("old", "cannot be pruned")
	m.git["new"] = fmt.Sprintf(contents, m.manager("old"))
}

// Under Flux alone, this order deletes everything. Now only the ConfigMap goes, and the new owner makes it again.
func oldOwnerGoesFirst(m *move) {
	delete(m.uids, settings(m.manager("old")))
	m.commit("old")
	m.stopWebhook()
	m.refused("old", "failed calling webhook")
	m.startWebhook()
	m.refused("old", "fluxguard has it left behind")
	must.Succeed(m.t, m.reconcile("old"))
}

func earlierTransferIsSpent(m *move) {
	m.Kubectl(m.t, "fluxguard", "transfer", "ns/"+m.manager("old"), "--to", "ks/"+home+"/"+m.manager("old"))
	m.commit("old")
	m.refused("new", "is owned by")
	m.letsGo()
	sandbox.Eventually(m.t, func() error { return m.reconcile("new") })
}

func restartInBetween(m *move) {
	restart := func() { m.stopWebhook(); m.startWebhook() }
	m.commit("old")
	m.refused("new", "is owned by")
	restart()
	m.letsGo()
	restart()
	must.Succeed(m.t, m.reconcile("new"))
}

func outageEndsBeforeThePrune(m *move) {
	m.commit("old")
	m.stopWebhook()
	m.refused("new", "failed calling webhook")
	m.startWebhook()
	m.refused("old", "on the same source, is stalled")
}

// Other prunes fail open, so the ConfigMap goes, and the new owner makes it again.
func outageCoversThePrune(m *move) {
	m.commit("old")
	m.stopWebhook()
	delete(m.uids, settings(m.manager("old")))
	m.refused("new", "failed calling webhook")
	m.refused("old", "failed calling webhook")
	m.startWebhook()
	m.refused("old", "denied the request")
}
