package moves_test

import (
	"fmt"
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
