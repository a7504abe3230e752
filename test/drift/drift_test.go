package drift_test

import (
	"testing"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func TestMain(m *testing.M) {
	render.ServeIfWorker()
	m.Run()
}

// TestCluster shares one sandbox; each subtest has a namespace of its own.
func TestCluster(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"kubectl-fluxguard", "flux", "helm", "helm3"} {
		sandbox.Program(t, program)
	}
	c := newCluster(t, sandbox.Options{})
	for name, test := range map[string]func(*testing.T, cluster){
		"LocalComparisonIsSound":  testLocalComparisonIsSound,
		"HandMadeChanges":         testHandMadeChanges,
		"NoFalseAlarms":           testNoFalseAlarms,
		"RenderingAgreesWithFlux": testRenderingAgreesWithFlux,
		"PendingIsNotDrift":       testPendingIsNotDrift,
		"FollowsManagers":         testFollowsManagers,
		"ResourceSet":             testResourceSet,
		"ScaledWithoutReplicas":   testScaledWithoutReplicasInGit,
		"PlainHelm":               testPlainHelm,
		"HelmRelease":             testHelmRelease,
		"Preview":                 testPreview,
		"PreviewFindings":         testPreviewFindings,
		"ImmutableFields":         testImmutableFields,
		"ReadOnlyUser":            testReadOnlyUser,
		"Locked":                  testLocked,
		"EveryKind":               testEveryKind,
		"SubstitutedSecrets":      testSubstitutedSecrets,
		"RotatedHelmSecret":       testRotatedHelmSecret,
		"PreviewFollowsVariables": testPreviewFollowsVariables,
		"PreviewOfImmutableField": testPreviewOfImmutableField,
		"PreviewOfStampedChart":   testPreviewOfStampedChart,
		"GitMovesOnWhileLocked":   testGitMovesOnWhileLocked,
		"LateCRD":                 testLateCRD,
		"ExpiredWatch":            testExpiredWatch,
		"Stuck":                   testStuck,
		"OptOutByHand":            testOptOutByHand,
		"ScaledToZero":            testScaledToZeroUnderAnAutoscaler,
		"JobWithTTL":              testJobWithTTL,
		"CRDDefault":              testCRDDefault,
		"OwnFilter":               testOwnFilter,
		"RoleRule":                testRoleRule,
		"MutatedPodTemplates":     testMutatedPodTemplates,
		"EndlessFile":             testEndlessFileFailsOneManager,
		"APIServerAway":           testAPIServerAway,
		"Load":                    testLoad,
	} {
		t.Run(name, func(t *testing.T) { test(t, c) })
	}
}
