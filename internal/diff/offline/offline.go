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
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/source/chartrepo"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/git"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/internal/parallel"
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
	// Flags win over the configuration file. Their paths start at the working directory.
	Flags config.Diff
	// Config is the configuration file that the user has named. If it is nil, the repository's own is read.
	Config *config.Config
	// Accepted are the findings that are intended. With a base, the trailers of the branch's commits add to them.
	Accepted []changeset.Acceptance
	// ChecksImages asks the registries whether each new image exists.
	ChecksImages bool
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

	settings
	reader     layout.Reader
	repository *repository
	// checkouts are the other repositories that sources are mapped to, by directory.
	checkouts parallel.Memo[string, *repository]
	supplied  []*unstructured.Unstructured
	validator *validate.Validator
	// images has what the registries have answered.
	images parallel.Memo[string, bool]
	// changedFiles are relative to each side.
	changedFiles  []string
	changesCharts bool
	capabilities  capabilities
	progress      progress
	reached       reached
	// general has the findings and notes that belong to no one section.
	general changeset.Section
	// firstRender is when the rest gets ready: the builds at the root of a cluster leave cores idle.
	firstRender sync.Once
	preparing   sync.WaitGroup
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
	return withScratch(func(scratch string) ([]changeset.Section, error) {
		r := &run{Options: options, scratch: scratch}
		r.repository = r.openRepository(ctx, toCheckout.Root, fromCheckout.Root)
		return r.compare(ctx,
			func() (*layout.Directory, error) {
				return r.reader.Open(fromDir, inside(fromCheckout.Dir, toCheckout.Dir))
			},
			func() (*layout.Directory, error) {
				return r.reader.Open(toDir, inside(toCheckout.Dir, fromCheckout.Dir))
			})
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
	commit, err := clone.MergeBase(ctx, revision)
	if err != nil {
		return nil, err
	}
	dir := string(clone)
	if path != "" {
		dir = checkout.Dir
	}
	return withScratch(func(scratch string) ([]changeset.Section, error) {
		r := &run{Options: options, scratch: scratch}
		r.repository = r.openRepository(ctx, string(clone))
		openBase := func() (*layout.Directory, error) {
			base, err := r.repository.export(ctx, clone, commit)
			if err != nil {
				return nil, err
			}
			// The directory may be new.
			baseDir := filepath.Join(base, dir[len(clone):])
			if err := os.MkdirAll(baseDir, 0o700); err != nil {
				return nil, err
			}
			return r.reader.Open(baseDir, nil)
		}
		openWorkingTree := func() (*layout.Directory, error) {
			if clone.IsSparse(ctx) {
				return nil, errors.New("this checkout is sparse, so the files that it lacks would read as deleted: run `git sparse-checkout disable`")
			}
			r.branch = clone.Branch(ctx, revision)
			r.accept(clone.Trailers(ctx, commit, changeset.AcceptTrailer))
			return r.reader.Open(dir, clone.Ignored(ctx))
		}
		return r.compare(ctx, openBase, openWorkingTree)
	})
}

// accept adds the findings that the branch's commits name.
func (r *run) accept(trailers []string) {
	for _, trailer := range trailers {
		if acceptance, err := changeset.ParseAcceptance(trailer); err == nil {
			r.Accepted = append(r.Accepted, acceptance)
		} else {
			r.general.Notes = append(r.general.Notes, fmt.Sprintf("a commit's %s is passed over: %v", changeset.AcceptTrailer, err))
		}
	}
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

func (r *run) compare(ctx context.Context, openFrom, openTo func() (*layout.Directory, error)) (_ []changeset.Section, err error) {
	var from, to *layout.Directory
	var fromErr, toErr error
	together(func() { from, fromErr = openFrom() }, func() { to, toErr = openTo() })
	if err := cmp.Or(toErr, fromErr); err != nil {
		return nil, err
	}
	if err := r.configure(from, to); err != nil {
		return nil, err
	}
	r.progress.report = r.Progress
	r.changedFiles = layout.ChangedFiles(from, to)
	r.changesCharts = slices.ContainsFunc(r.changedFiles, func(file string) bool { return isPartOfChart(file, from, to) })
	together(func() { r.from = r.newSide(from) }, func() { r.to = r.newSide(to) })

	scopes, err := r.scopes()
	if err != nil {
		return nil, err
	}
	defer r.preparing.Wait()
	scopes = r.compareAll(ctx, scopes)
	scopes = r.withCharts(ctx, scopes)
	r.findUnrendered(scopes)
	return r.sectionsOf(scopes), ctx.Err()
}

// prepare does ahead what the later waves need. It takes one core, so that the first builds keep theirs.
func (r *run) prepare(ctx context.Context) {
	r.validator.Prepare()
	if len(r.to.clusters) < runtime.GOMAXPROCS(0) { // More clusters leave no core idle.
		r.to.readAhead()
		r.from.readAhead()
	}
	r.Renderer.Prepare(ctx, runtime.GOMAXPROCS(0))
}

func together(jobs ...func()) { parallel.Each(jobs, func(do func()) { do() }) }

// compareAll takes as many scopes at a time as there are cores: each one holds all of its objects in memory.
// A scope that turns out to have overlays gives way to one scope for each.
func (r *run) compareAll(ctx context.Context, scopes []*scope) (compared []*scope) {
	parallel.AtMost(runtime.GOMAXPROCS(0), scopes, func(s *scope) { newComparison(r, s).compare(ctx) })
	for _, s := range scopes {
		if overlays := s.byOverlay(); len(overlays) > 0 {
			compared = append(compared, r.compareAll(ctx, overlays)...)
		} else {
			compared = append(compared, s)
		}
	}
	return compared
}

// withCharts adds the charts that change, and that no release was seen to take from this repository.
func (r *run) withCharts(ctx context.Context, scopes []*scope) []*scope {
	charts := r.compareCharts(ctx)
	if only := scopes[0].section; len(charts) > 0 && only.Title == "" && len(only.Files)+len(only.Findings)+len(only.Notes)+len(only.Errors) == 0 {
		return slices.Concat(scopes[1:], charts)
	}
	return append(scopes, charts...)
}

// sectionsOf returns the result. What belongs to no section goes into the first, unless that would blame one cluster of several.
func (r *run) sectionsOf(scopes []*scope) (sections []changeset.Section) {
	for _, s := range scopes {
		s.section.IsPartial = s.section.IsPartial || r.general.IsPartial
		sections = append(sections, s.section)
	}
	if len(sections) > 1 && sections[0].Title != "" && len(r.general.Findings)+len(r.general.Notes) > 0 {
		sections = slices.Insert(sections, 0, changeset.Section{})
	}
	first := &sections[0]
	first.Findings, first.Notes = append(first.Findings, r.general.Findings...), append(first.Notes, r.general.Notes...)
	for _, acceptance := range r.Accepted {
		if !acceptance.Mark(sections) {
			first.Notes = append(first.Notes, fmt.Sprintf("there is no finding '%s' to accept", acceptance))
		}
	}
	for i := range sections {
		sections[i].Sort()
	}
	return sections
}
