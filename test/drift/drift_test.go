package drift_test

import (
	"testing"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// TestCluster shares one sandbox; each subtest has a namespace of its own.
func TestCluster(t *testing.T) {
	c := newCluster(t, sandbox.Options{NoInstall: true})
	for name, test := range map[string]func(*testing.T, cluster){
		"LocalComparisonIsSound":  testLocalComparisonIsSound,
		"HandMadeChanges":         testHandMadeChanges,
		"NoFalseAlarms":           testNoFalseAlarms,
		"RenderingAgreesWithFlux": testRenderingAgreesWithFlux,
		"PendingIsNotDrift":       testPendingIsNotDrift,
		"FollowsManagers":         testFollowsManagers,
		"ResourceSet":             testResourceSet,
		"PlainHelm":               testPlainHelm,
		"HelmRelease":             testHelmRelease,
		"Preview":                 testPreview,
		"Load":                    testLoad,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}
