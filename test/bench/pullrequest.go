package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const monorepoClusters = 10

// pullRequest is a change to a monorepo, and the end of the headline that all its clusters must share.
type pullRequest struct {
	tag, label, headline string
}

func imageBump() pullRequest       { return pullRequest{"1.1.0", "old", ": 1 changed\n"} }
func componentChange() pullRequest { return pullRequest{"1.0.0", "new", ": 1000 changed\n"} }

func (b *bench) pullRequest(ctx context.Context) error {
	var baseline time.Duration
	bump, bumpErr := imageBump().check(ctx, monorepoClusters, func(dir string) (err error) {
		baseline, err = renderSerially(ctx, dir)
		return err
	})
	if bumpErr != nil {
		return bumpErr
	}
	component, err := componentChange().check(ctx, monorepoClusters, nil)
	if err != nil {
		return err
	}
	large, err := imageBump().check(ctx, 10*monorepoClusters, nil)
	if err != nil {
		return err
	}
	const serial = "serial kustomize and helm"
	b.ratio("`diff` of an image that reaches 10 clusters of 100 Kustomizations", seconds(bump.time), seconds(baseline), serial, atMost(0.05))
	b.ratio("Its time at ten times the size", seconds(large.time), seconds(bump.time), "for 10 clusters", atMost(10*linear))
	b.ratio("`diff` of a component that all 1,000 use", seconds(component.time), seconds(baseline), serial, atMost(0.33))
	b.limit("Its memory, with its workers'", mebibytes(max(bump.together, component.together)), mebibytes(300<<20))
	return nil
}

func (b *bench) pullRequestLarge(ctx context.Context) error {
	small, err := componentChange().check(ctx, monorepoClusters, nil)
	if err != nil {
		return err
	}
	large, err := componentChange().check(ctx, 10*monorepoClusters, nil)
	if err != nil {
		return err
	}
	b.ratio("`diff` of a component that 10,000 Kustomizations use", seconds(large.time), seconds(small.time), "for 1,000", atMost(10*linear))
	b.beside("Its memory, with its workers'", mebibytes(large.together), mebibytes(small.together), "for 1,000")
	return nil
}

// check writes both sides and runs the diff. also, if set, gets the directory that has them.
func (p pullRequest) check(ctx context.Context, clusters int, also func(dir string) error) (cost, error) {
	dir, err := os.MkdirTemp("", "fluxguard-bench-")
	if err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(dir)
	for side, repository := range map[string]monorepo{"from": {clusters, "1.0.0", "old"}, "to": {clusters, p.tag, p.label}} {
		if err := writeFiles(filepath.Join(dir, side), repository.files()); err != nil {
			return cost{}, err
		}
	}
	diff := program(ctx, dir, "kubectl-fluxguard", "diff", "--from", "from", "--to", "to")
	took, err := measure(diff, command{line: "diff", exit: 1, prints: fmt.Sprintf("clusters/c%d%s", clusters-1, p.headline), times: 1, hasWorkers: true})
	if err == nil && also != nil {
		err = also(dir)
	}
	return took, err
}

// renderSerially builds every overlay and templates every release, on both sides. The clusters are alike, so one is timed for all.
func renderSerially(ctx context.Context, dir string) (time.Duration, error) {
	var commands []*exec.Cmd
	for _, side := range []string{"from", "to"} {
		for app := range monorepoApps {
			commands = append(commands, program(ctx, dir, "kustomize", "build", filepath.Join(side, overlayOf(0, app))))
			if hasRelease(app) {
				commands = append(commands, program(ctx, dir, "helm", "template", "cache", filepath.Join(side, chartOf(app)), "--set", "tag=2.0.0"))
			}
		}
	}
	started := time.Now()
	for _, cmd := range commands {
		if out, err := cmd.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("%s: %w: %s", cmd, err, out)
		}
	}
	return monorepoClusters * time.Since(started), nil
}

// program returns a command for one of the programs beside this one, with no cluster.
func program(ctx context.Context, dir, name string, args ...string) *exec.Cmd {
	self, _ := os.Executable() // The run reports a program that is not there.
	cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(self), name), args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	return cmd
}
