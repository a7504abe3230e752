// Fluxsim stands in for Flux inside bin/sandbox. It publishes a directory of manifests as a new
// revision of the GitRepository flux-system/fleet, and reconciles one Kustomization in flux-system once.
// That Kustomization is apps, unless a second argument names another.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/fluxguard/fluxguard/test/filestore"
	"github.com/fluxguard/fluxguard/test/fluxsim"
)

const bootstrap = `
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {namespace: flux-system, name: fleet},
 spec: {interval: 1m, url: "https://git.example.com/fleet"}}
---
`

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "fluxsim:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	// Without that variable, the kubeconfig may be that of a real cluster.
	store := os.Getenv(filestore.URLVariable)
	if len(args) < 1 || len(args) > 2 || strings.HasPrefix(args[0], "-") || store == "" {
		return errors.New("run it inside bin/sandbox, as: fluxsim DIRECTORY [KUSTOMIZATION]")
	}
	dir, name := args[0], "apps"
	if len(args) == 2 {
		name = args[1]
	}
	if _, err := command(ctx, bootstrap+fluxsim.Kustomization("flux-system", name, "fleet"), "kubectl", "apply", "-f", "-"); err != nil {
		return err
	}
	manifests, err := command(ctx, "", "flux", "build", "kustomization", name, "--path", dir)
	if err != nil {
		return err
	}
	if err := publish(ctx, store, dir, fluxsim.Revision(manifests)); err != nil {
		return err
	}

	admin, err := config.GetConfig()
	if err != nil {
		return err
	}
	controller, err := fluxsim.New(admin)
	if err != nil {
		return err
	}
	if err := controller.Reconcile(ctx, "flux-system", name, manifests); err != nil {
		return fmt.Errorf("Kustomization/flux-system/%s is not ready: %w", name, err) //nolint:staticcheck // It starts with a kind.
	}
	fmt.Printf("Kustomization/flux-system/%s is ready\n", name)
	return nil
}

// publish makes a directory the artifact of the GitRepository, as source-controller would.
func publish(ctx context.Context, store, dir, revision string) error {
	var archive bytes.Buffer
	if _, err := tar.Tar(dir, &archive); err != nil {
		return err
	}
	sum := digest.FromBytes(archive.Bytes())
	url := store + "/" + sum.Encoded()
	upload, err := http.NewRequestWithContext(ctx, http.MethodPut, url, &archive)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(upload)
	if err != nil {
		return err
	}
	response.Body.Close()

	status := fmt.Sprintf(`{"status": {"artifact": {"url": %q, "digest": %q, "revision": %q, "path": "fleet.tar.gz", "lastUpdateTime": "2026-01-01T00:00:00Z"}}}`,
		url, sum, revision)
	_, err = command(ctx, "", "kubectl", "patch", "-n", "flux-system", "gitrepository/fleet", "--subresource=status", "--type=merge", "--patch", status)
	return err
}

func command(ctx context.Context, stdin, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return string(out), nil
}
