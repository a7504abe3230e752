package hold

import (
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
)

func TestWhetherAFailedResourceSetHasAppliedARelease(t *testing.T) {
	const (
		steps   = "spec: {steps: [{name: migrate}, {name: deploy}, {name: smoke}]}"
		job     = "timeout waiting for: [Job/shop/migrate status: 'InProgress']"
		release = "failed early due to stalled resources: [HelmRelease/flux-system/pay status: 'Failed']"
	)
	for name, tc := range map[string]struct {
		spec, failure string
		want          bool
	}{
		"a health check times out":        {"{}", job, true},
		"or meets a stalled object":       {"{}", release, true},
		"the apply waits for a CRD":       {"{}", "timeout waiting for: [CustomResourceDefinition/widgets.example.com status: 'InProgress']", false},
		"the apply fails":                 {"{}", "ConfigMap/shop/Bad dry-run failed", false},
		"an earlier step is unhealthy":    {steps, `step "migrate" health check failed: ` + job, false},
		"the release's step is":           {steps, `step "deploy" health check failed: ` + release, true},
		"the last step is":                {steps, `step "smoke" health check failed: ` + job, true},
		"the last step cannot be applied": {steps, `step "smoke" apply failed: ` + job, false},
	} {
		set := object.Manager(flux.ResourceSet, "set").Patch("flux", tc.spec).Failing("reconciliation failed: " + tc.failure).Unstructured
		p := &parent{ref: objmeta.IDOf(set).Ref(), object: set, Manager: flux.ReadManager(set)}
		if wait := p.stillToApply(object.Manager(flux.HelmRelease, "pay").ID()); (wait == nil) != tc.want {
			t.Errorf("%s: got %+v", name, wait)
		}
	}
}
