// Package flux_test runs fluxguard under Flux's own controllers, as plain processes on loopback.
//
// FLUX_BIN names a directory with any of kustomize-controller, helm-controller, source-controller,
// source-watcher and flux-operator. A scenario whose controller is not there is skipped. CRDs in
// its subdirectory crds are installed too: flux-operator needs its own.
package flux_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fluxguard/fluxguard/test/sandbox"
)

// controller is the name of a program, and of its ServiceAccount.
type controller string

const (
	kustomizeController controller = "kustomize-controller"
	helmController      controller = "helm-controller"
	sourceController    controller = "source-controller"
	sourceWatcher       controller = "source-watcher"
	fluxOperator        controller = "flux-operator"
)

// scenario's name is also its namespace.
type scenario struct {
	name string
	play func(*scene)
}

func TestFlux(t *testing.T) {
	c := newCluster(t)
	t.Run("up", func(t *testing.T) {
		for _, scenario := range []scenario{
			{"lock-spares-siblings", lockSparesSiblings},
			{"lock-by-hand", lockByHand},
			{"lock-in-git", lockInGit},
			{"lock-expires", lockExpires},
			{"lock-kustomization", lockKustomization},
			{"lock-source", lockSource},
			{"rollback", rollback},
			{"freeze", freeze},
			{"force-deletes-nothing", forceDeletesNothing},
			{"drift", drift},

			{"second-kustomization", secondKustomization},
			{"shared-namespace", sharedNamespace},
			{"move-in-one-commit", moveInOneCommit},
			{"move-to-a-dependency", moveToADependency},
			{"move-between-sources", moveBetweenSources},
			{"teardown", teardown},
			{"second-generator", secondGenerator},

			{"helm-create-namespace", helmCreateNamespace},
			{"helm-claims-namespace", helmClaimsNamespace},
			{"helm-lock", helmLock},
			{"helm-lock-without-hold", helmLockWithoutHold},
			{"helm-poison", helmPoison},
			{"helm-from-cli", helmFromCLI},
			{"helm-teardown", helmTeardown},

			{"set-claims-namespace", setClaimsNamespace},
			{"set-lock", setLock},
		} {
			t.Run(scenario.name, func(t *testing.T) {
				t.Parallel()
				scenario.play(c.scene(t, scenario.name))
			})
		}
	})
	t.Run("down", func(t *testing.T) { outage(c.scene(t, "outage")) })
}

// cluster is a sandbox with Flux running in it.
type cluster struct {
	*sandbox.Sandbox
	// logs has the controllers that run.
	logs map[controller]func() string
}

func newCluster(t *testing.T) *cluster {
	dir := os.Getenv("FLUX_BIN")
	if dir == "" {
		t.Skip("needs Flux's controllers: make test-flux FLUX_BIN=DIR")
	}
	c := &cluster{sandbox.New(t, sandbox.Options{Replicas: 2}), map[controller]func() string{}}
	crds, err := filepath.Glob(filepath.Join(dir, "crds", "*.yaml"))
	must(t, err)
	for _, path := range crds {
		crd, err := os.ReadFile(path)
		must(t, err)
		must(t, c.Apply(t.Context(), string(crd)))
	}
	c.Kubectl(t, "create", "namespace", "flux-system")
	for _, name := range []controller{kustomizeController, helmController, sourceController, sourceWatcher, fluxOperator} {
		if path := filepath.Join(dir, string(name)); exists(path) {
			c.start(t, name, path)
		}
	}
	if len(c.logs) == 0 {
		t.Fatalf("%s has none of Flux's controllers", dir)
	}
	return c
}

func (c *cluster) start(t *testing.T, name controller, path string) {
	c.Kubectl(t, "create", "serviceaccount", string(name), "--namespace=flux-system")
	kubeconfig, err := c.ServiceAccountKubeconfig(t.Context(), "flux-system", string(name))
	must(t, err)
	health, err := c.ReserveAddress(t.Context())
	must(t, err)
	guest := sandbox.Guest{
		Path:     path,
		Args:     []string{"--health-addr=" + health, "--metrics-addr=0", "--enable-leader-election=false", "--concurrent=8"},
		Env:      []string{"KUBECONFIG=" + kubeconfig, "RUNTIME_NAMESPACE=flux-system", "TMPDIR=" + c.Dir},
		ReadyURL: "http://" + health + "/readyz",
	}
	switch name {
	case kustomizeController:
		guest.Args = append(guest.Args, "--feature-gates=ExternalArtifact=true", "--no-remote-bases", "--requeue-dependency=1s")
	case helmController:
		guest.Args = append(guest.Args, "--requeue-dependency=1s")
	case sourceController, sourceWatcher:
		address, err := c.ReserveAddress(t.Context())
		must(t, err)
		storage := filepath.Join(c.Dir, string(name)+"-storage")
		must(t, os.Mkdir(storage, 0o700))
		guest.Args = append(guest.Args, "--storage-addr="+address, "--storage-adv-addr="+address, "--storage-path="+storage)
	case fluxOperator:
		guest.Args = append(guest.Args, "--web-server-port=0", "--storage-path="+c.Dir)
		guest.Env = append(guest.Env, "GODEBUG=fips140=on", "WEB_SERVER_PORT=0", "MARKETPLACE_TYPE=")
	}
	c.logs[name], err = c.StartGuest(t.Context(), guest)
	must(t, err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
