// Package offline compares two trees without a cluster: Flux repositories, kustomize directories or Helm charts.
//
// Each section of the result is a comparison of its own (comparison.go). It works out a recipe for every
// manager on both sides, which costs no render. Then it renders those whose recipes differ, and those that a
// finding needs (needs.go), until no more turn up.
package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/git"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// Options are the same for both sides.
type Options struct {
	Charts   *chartrepo.Client
	Renderer *render.Renderer
	// Namespace is for a chart's release, and for objects that name none.
	Namespace string
	// ReleaseName and ValuesFiles are for a side that is a chart. Each file gets a section.
	ReleaseName string
	ValuesFiles []string
	// SupplyFiles have objects that exist only in the cluster.
	SupplyFiles []string
	// KubeVersion and APIVersions are what charts are told of the cluster, besides the CRDs in the tree.
	KubeVersion string
	APIVersions []string
	// ImageKinds are those of the configuration file.
	ImageKinds kinds.Extra
	// RendersAll also renders what the change cannot affect, and returns the files that do not change.
	RendersAll bool
	// Progress, if set, counts the managers; their total grows as more are found.
	Progress func(done, total int)
}

// run has what the sections of one call share.
type run struct {
	Options
	from, to *side
	// scratch is for exported revisions and generated artifacts.
	scratch string
	// branch is the one that the change goes into, if that is known.
	branch string

	repository *repository
	supplied   []*unstructured.Unstructured
	// changedFiles are relative to each side.
	changedFiles  []string
	changesCharts bool
	capabilities  capabilities
	progress      progress
	reached       reached
	// artifacts are keyed by what they are made from, so that clusters share them.
	artifacts parallel.Memo[string, *fileset.Tree]
}

// CompareDirs compares two directories or packaged charts.
func CompareDirs(ctx context.Context, fromDir, toDir string, options Options) ([]changeset.Section, error) {
	// One side may lie inside the other.
	fromCheckout, fromErr := render.LocalCheckout(fromDir)
	toCheckout, toErr := render.LocalCheckout(toDir)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	from, fromErr := layout.Open(fromDir, inside(fromCheckout.Dir, toCheckout.Dir))
	to, toErr := layout.Open(toDir, inside(toCheckout.Dir, fromCheckout.Dir))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return nil, err
	}
	return withScratch(func(scratch string) ([]changeset.Section, error) {
		r := &run{Options: options, scratch: scratch, repository: openRepository(ctx, scratch, to.Root, from.Root)}
		return r.compare(ctx, from, to)
	})
}

// inside returns other if it is below dir.
func inside(dir, other string) []string {
	if other != dir && fileset.Within(dir, other) {
		return []string{other}
	}
	return nil
}

// CompareWithBase compares a directory of a working tree with the commit at which HEAD left a revision.
// An empty path stands for the whole of the repository that the working directory is in.
func CompareWithBase(ctx context.Context, revision, path string, options Options) ([]changeset.Section, error) {
	checkout, err := render.LocalCheckout(cmp.Or(path, "."))
	if err != nil {
		return nil, err
	}
	clone, err := git.Open(ctx, checkout.Dir)
	if err != nil {
		return nil, fmt.Errorf("--base needs a directory in a Git working tree: %w", err)
	}
	if clone.IsSparse(ctx) {
		return nil, errors.New("this checkout is sparse, so the files that it lacks would read as deleted: run `git sparse-checkout disable`")
	}
	commit, err := clone.MergeBase(ctx, revision)
	if err != nil {
		return nil, err
	}
	dir := string(clone)
	if path != "" {
		dir = checkout.Dir
	}
	return withScratch(func(scratch string) ([]changeset.Section, error) {
		r := &run{Options: options, scratch: scratch, repository: openRepository(ctx, scratch, string(clone)), branch: clone.Branch(ctx, revision)}
		base, err := r.repository.export(ctx, clone, commit)
		if err != nil {
			return nil, err
		}
		// The directory may be new.
		baseDir := filepath.Join(base, dir[len(clone):])
		if err := os.MkdirAll(baseDir, 0o700); err != nil {
			return nil, err
		}
		from, fromErr := layout.Open(baseDir, nil)
		to, toErr := layout.Open(dir, clone.Ignored(ctx))
		if err := cmp.Or(fromErr, toErr); err != nil {
			return nil, err
		}
		return r.compare(ctx, from, to)
	})
}

func withScratch(do func(dir string) ([]changeset.Section, error)) ([]changeset.Section, error) {
	dir, err := os.MkdirTemp("", "fluxguard-diff-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	return do(resolved)
}

func (r *run) compare(ctx context.Context, from, to *layout.Directory) (_ []changeset.Section, err error) {
	if r.supplied, err = readSupplied(r.SupplyFiles, r.Namespace); err != nil {
		return nil, err
	}
	if r.capabilities, err = newCapabilities(r.KubeVersion, r.APIVersions); err != nil {
		return nil, err
	}
	r.progress.report = r.Progress
	parallel.Each([]func(){
		func() { r.from = newSide(from, r.supplied) },
		func() { r.to = newSide(to, r.supplied) },
		func() { r.changedFiles = layout.ChangedFiles(from, to) },
	}, func(do func()) { do() })
	r.changesCharts = slices.ContainsFunc(r.changedFiles, r.isPartOfChart)

	scopes, err := r.scopes()
	if err != nil {
		return nil, err
	}
	sections, foundManagers := r.compareAll(ctx, scopes)
	if isFluxRepository := foundManagers || len(r.from.clusters)+len(r.to.clusters) > 0; !isFluxRepository {
		sections = r.withCharts(ctx, sections)
	}
	return r.withUnrendered(sections), ctx.Err()
}

// compareAll takes as many scopes at a time as there are cores: each one holds all of its objects in memory.
func (r *run) compareAll(ctx context.Context, scopes []*scope) (sections []changeset.Section, foundManagers bool) {
	parallel.AtMost(runtime.GOMAXPROCS(0), scopes, func(s *scope) {
		c := newComparison(r, s)
		s.section, s.hasManagers = c.compare(ctx), len(c.after.state.definitions)+len(c.before.state.definitions) > 0
	})
	for _, s := range scopes {
		sections = append(sections, s.section)
	}
	return sections, slices.ContainsFunc(scopes, func(s *scope) bool { return s.hasManagers })
}

// withCharts adds a section for each chart that changes, in a repository of charts.
func (r *run) withCharts(ctx context.Context, sections []changeset.Section) []changeset.Section {
	charts, _ := r.compareAll(ctx, r.chartScopes())
	if only := sections[0]; len(charts) > 0 && len(only.Files)+len(only.Findings)+len(only.Notes)+len(only.Errors) == 0 {
		return charts
	}
	return append(sections, charts...)
}
