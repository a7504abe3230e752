// Fluxsim stands in for Flux inside bin/sandbox. All its objects are in flux-system.
//
//	fluxsim DIRECTORY [KUSTOMIZATION]
//
// publishes a directory of manifests as a new revision of the GitRepository fleet, and reconciles one Kustomization once.
// That Kustomization is apps, unless the second argument names another.
//
//	fluxsim --push DIRECTORY
//
// only publishes the revision.
//
//	fluxsim --follow
//
// runs until it is killed. It serves sources that name a commit, keeps apps at the revision of its source, and has ImagePolicies select.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/fluxguard/fluxguard/test/filestore"
	"github.com/fluxguard/fluxguard/test/fluxsim"
)

const namespace = "flux-system"

const bootstrap = `
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system}}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {namespace: flux-system, name: fleet},
 spec: {interval: 1m, url: "https://git.example.com/fleet"}}
---
`

type simulator struct {
	// store is the URL of the sandbox's file store.
	store     string
	client    client.Client
	kustomize *fluxsim.Controller
}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "fluxsim:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	usage := errors.New("run it inside bin/sandbox, as: fluxsim DIRECTORY [KUSTOMIZATION], fluxsim --push DIRECTORY, or fluxsim --follow")
	// Without that variable, the kubeconfig may be that of a real cluster.
	s := &simulator{store: os.Getenv(filestore.URLVariable)}
	if len(args) < 1 || len(args) > 2 || s.store == "" {
		return usage
	}
	admin, err := config.GetConfig()
	if err != nil {
		return err
	}
	if s.client, err = client.New(admin, client.Options{}); err != nil {
		return err
	}
	if s.kustomize, err = fluxsim.New(admin); err != nil {
		return err
	}
	switch {
	case args[0] == "--follow" && len(args) == 1:
		return s.follow(ctx)
	case args[0] == "--push" && len(args) == 2:
		_, err := s.push(ctx, args[1], "apps")
		return err
	case strings.HasPrefix(args[0], "-"):
		return usage
	case len(args) == 2:
		return s.deploy(ctx, args[0], args[1])
	}
	return s.deploy(ctx, args[0], "apps")
}

func (s *simulator) deploy(ctx context.Context, dir, name string) error {
	if _, err := command(ctx, bootstrap+fluxsim.Kustomization(namespace, name, "fleet"), "kubectl", "apply", "-f", "-"); err != nil {
		return err
	}
	manifests, err := s.push(ctx, dir, name)
	if err != nil {
		return err
	}
	if err := s.kustomize.Reconcile(ctx, namespace, name, manifests); err != nil {
		return fmt.Errorf("Kustomization/flux-system/%s is not ready: %w", name, err) //nolint:staticcheck // It starts with a kind.
	}
	fmt.Printf("Kustomization/flux-system/%s is ready\n", name)
	return nil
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
