// Package flux_test plays scenarios under Flux's own controllers, in either of two places.
//
// `make test-flux` runs the controllers as plain processes beside a sandbox. FLUX_BIN names a
// directory with source-controller and any of Flux's other controllers,
// and flux-operator. CRDs in its subdirectory crds are installed too: flux-operator needs its own.
//
// `make test-cluster` plays them in a running cluster, where Pods start.
//
// In both, a scenario whose controller is not there is skipped.
package flux_test

import (
	"flag"
	"os"
	"testing"
)

// defaultAccount is what AKS sets --default-service-account to. fluxguard is never told of it.
const defaultAccount = "flux-applier"

func TestMain(m *testing.M) {
	flag.String("context", "", "kubeconfig context of the cluster to play in")
	flag.String("image", "", "fluxguard's image, as that cluster pulls it")
	flag.String("standin", "", "test/cmd/standin, built for that cluster's nodes")
	flag.String("arch", "", "architecture of those nodes")
	flag.String("format-1-plugin", "", "the plugin of the first release")
	flag.String("format-1-image", "", "its image")
	flag.String("last-plugin", "", "the plugin of the last release")
	flag.String("last-image", "", "its image")
	flag.String("host-address", "", "address of this machine at which that cluster's Pods reach it; the scenarios that need Git skip without it")
	flag.Bool("whole-matrix", false, "play every cell of the matrix of moves, and not only the routine ones")
	flag.Uint64("preview-seeds", 6, "how many sequences to play in the property test of previews")
	os.Exit(m.Run())
}

func option(name string) string { return flag.Lookup(name).Value.String() }

type scenario struct {
	name string
	play func(*scene)
}

func TestFlux(t *testing.T) {
	c := newCluster(t)
	defer c.leave(t)
	c.play(t, "without-fluxguard", baselineMoves())
	if c.hasNodes() {
		c.play(t, "chart", []scenario{{"from-git", chartFromGit}})
		c.play(t, "last-release", []scenario{{"to-the-chart", upgradeToTheChart}})
		c.play(t, "upgrade", []scenario{{"from-format-1", upgradeFromFormat1}})
	}

	c.install(t)
	c.play(t, "locks", append(asOnCall(lockScenarios()), scenario{"tenant", tenantRollsBack}))
	c.play(t, "rollbacks", asOnCall(rollbackScenarios()))
	c.play(t, "freezes", asOnCall(freezeScenarios()))
	c.play(t, "incident", asOnCall([]scenario{{"whole", wholeIncident}}))
	c.play(t, "pins", asOnCall(pinScenarios(), "fluxguard-pinner"))
	c.play(t, "gates", asOnCall(gateScenarios(), "fluxguard-pinner", "fluxguard-approver"))
	c.play(t, "automation", asOnCall(automationScenarios()))
	c.play(t, "drift", driftScenarios())
	c.play(t, "previews", previewScenarios())
	c.play(t, "pull-requests", pullRequestScenarios())
	c.play(t, "owners", ownerScenarios())
	c.play(t, "protect", protectScenarios())
	c.play(t, "data", dataScenarios())
	c.play(t, "refactorings", refactorScenarios())
	c.play(t, "moves", moves(func(m move) bool { return m.account != byDefault }))
	if c.hasNodes() {
		c.play(t, "pods", podScenarios())
		c.play(t, "webhook-rollout", []scenario{{"under-traffic", webhookReplacedUnderTraffic}})
		c.play(t, "drain", []scenario{{"frozen-namespace", drain}})
	}

	c.restartFlux(t, "--default-service-account="+defaultAccount)
	c.play(t, "default-account", moves(func(m move) bool { return m.account == byDefault }))
	c.restartFlux(t, "--requeue-dependency=30s")
	c.play(t, "slow-dependencies", asOnCall([]scenario{{"pin", rollbackOfDependants}}, "fluxguard-pinner"))
	c.play(t, "down", []scenario{{"outage", outage}})
}

func lockScenarios() []scenario {
	return append([]scenario{
		{"spares-siblings", lockSparesSiblings},
		{"by-hand", lockByHand},
		{"in-git", lockInGit},
		{"expires", lockExpires},
		{"kustomization", lockKustomization},
		{"source", lockSource},
		{"generated-configmap", lockKeepsGeneratedConfigMap},
		{"claim-leaves-git", lockedClaimLeavesGit},
		{"claim-leaves-git-without-hold", lockedClaimLeavesGitWithoutHold},
		{"rollback", rollback},
		{"freeze", freeze},
		{"force-deletes-nothing", forceDeletesNothing},
		{"helm", helmLock},
		{"helm-without-hold", helmLockWithoutHold},
		{"helm-poison", helmPoison},
		{"set", setLock},
	}, resumeScenarios()...)
}

func ownerScenarios() []scenario {
	return []scenario{
		{"second-kustomization", secondKustomization},
		{"shared-namespace", sharedNamespace},
		{"transfer-leaves-orphans", transferLeavesOrphans},
		{"teardown", teardown},
		{"flux-namespace", fluxKeepsItsNamespace},
		{"second-generator", secondGenerator},
		{"helm-create-namespace", helmCreateNamespace},
		{"helm-claims-namespace", helmClaimsNamespace},
		{"helm-from-cli", helmFromCLI},
		{"helm-teardown", helmTeardown},
		{"second-helmrelease", secondHelmRelease},
		{"helmrelease-renamed", helmReleaseRenamed},
		{"set-claims-namespace", setClaimsNamespace},
	}
}
