package moves_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// A manager that adopts data erases the record of its drop. It misses a label that fluxguard has set during that very apply.
func TestALabelWithoutARecordIsRemoved(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{NoControllerManager: true})
	must.Succeed(t, s.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {fluxguard.io/left-behind: 'true'}}}"))
	sandbox.Eventually(t, func() error {
		if label := s.Kubectl(t, "get", "ns/shop", `-o=jsonpath={.metadata.labels.fluxguard\.io/left-behind}`); label != "" {
			return fmt.Errorf("the label is %q", label)
		}
		return nil
	})
}

// Flux overwrites managedFields with a stale copy when it adopts an object, and then erases the annotations that have no field manager.
func TestAnOptOutWithoutItsRecordIsLifted(t *testing.T) {
	s := sandbox.New(t, sandbox.Options{NoControllerManager: true, NoWebhook: true})
	must.Succeed(t, s.Apply(t.Context(), "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: shop}}}"))
	stale := s.Kubectl(t, "get", "ns/shop", "--show-managed-fields", "-o=jsonpath={.metadata.managedFields}")
	s.Kubectl(t, "label", "ns/shop", "--field-manager=fluxguard", "fluxguard.io/kept=true", "kustomize.toolkit.fluxcd.io/prune=disabled")
	s.Kubectl(t, "patch", "ns/shop", "--type=json", `--patch=[{"op": "replace", "path": "/metadata/managedFields", "value": `+stale+`}]`)
	must.Succeed(t, s.Install(t.Context()))
	sandbox.Eventually(t, func() error {
		if labels := s.Kubectl(t, "get", "ns/shop", "-o=jsonpath={.metadata.labels}"); strings.Contains(labels, "prune") || strings.Contains(labels, "kept") {
			return fmt.Errorf("the labels are %s", labels)
		}
		return nil
	})
}
