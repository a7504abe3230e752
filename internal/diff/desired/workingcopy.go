package desired

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// workingCopy is a directory that stands in for one manager's source, and for
// that of every manager below it with the same source. Nil is none.
type workingCopy struct {
	render.Checkout
	// manager is zero for the artifact of [Loader.StandIn].
	manager objmeta.Ref
	sources []objmeta.Ref
	// chart is the directory of a chart that is all of the artifact.
	chart string
	// path is what that manager names in its source.
	path string
	// repository is where the source's paths start, if that can be told.
	repository string
}

// openWorkingCopy takes either the repository, or the directory in it that the
// manager names.
func openWorkingCopy(path string, managers []*Manager) (*workingCopy, error) {
	if path == "" {
		return nil, nil
	}
	if len(managers) != 1 {
		return nil, errors.New("a path stands in for the source of one manager: name exactly one")
	}
	checkout, err := render.LocalCheckout(path)
	if err != nil {
		return nil, err
	}
	m := managers[0]
	if m.ID.Kind == flux.Kustomization && !render.IsDir(checkout.Dir) {
		return nil, fmt.Errorf("%s is not a directory, which a Kustomization needs", path)
	}
	w := &workingCopy{Checkout: checkout, manager: m.Ref(), sources: []objmeta.Ref{m.Source}, path: m.sourcePath()}
	named := filepath.Clean("/" + m.sourcePath())
	inside := filepath.Join(w.Dir, named)
	switch base, endsInNamed := strings.CutSuffix(w.Dir, named); {
	case endsInNamed:
		w.repository = base
	case render.IsDir(inside):
		w.repository, w.Dir = w.Dir, inside
	case render.IsDir(filepath.Join(w.Root, named)) && filepath.Dir(w.Root) != w.Root:
		w.repository = w.Root
	case m.ID.Kind == flux.Kustomization && render.IsDir(filepath.Join(w.Dir, ".git")):
		return nil, fmt.Errorf("the repository %s has no %s, which %s builds", path, m.sourcePath(), m.Ref())
	}
	return w, nil
}

// StandIn downloads an artifact, and has every manager that reads one of some sources read that artifact instead.
func (l *Loader) StandIn(ctx context.Context, fetched meta.Artifact, sources []objmeta.Ref) error {
	dir, err := l.artifacts.Dir(ctx, fetched)
	if err != nil {
		return err
	}
	l.workingCopy = &workingCopy{Checkout: render.Checkout{Root: dir, Dir: dir}, sources: sources, repository: dir}
	if charts, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml")); len(charts) == 1 { // The pattern is well formed.
		l.workingCopy.chart = filepath.Dir(charts[0])
	}
	return nil
}

// checkout returns where to build a manager's path, if the copy has its source.
func (w *workingCopy) checkout(m *Manager, path string) (render.Checkout, bool) {
	switch {
	case w == nil:
		return render.Checkout{}, false
	case m.Ref() == w.manager && (path == w.path || w.repository == ""):
		return w.Checkout, true
	}
	checkout := render.Checkout{Root: w.Root, Dir: filepath.Join(w.repository, filepath.Clean("/"+path)), Local: true}
	if m.IsHelm() && path == "" && w.chart != "" {
		checkout.Dir = w.chart
	}
	return checkout, w.repository != "" && slices.Contains(w.sources, m.Source) && m.Source.Kind != "HelmRepository"
}

// packedCopy returns the working copy as source-controller would pack it for a manager. It is read anew each time, since a watch sees it change.
func (l *Loader) packedCopy(ctx context.Context, m *Manager, checkout render.Checkout) (*fileset.Tree, error) {
	var spec fileset.Source
	if source, err := l.source(ctx, m.Source); err == nil { // The copy stands in for a source that may not exist yet.
		spec, _ = render.Spec[fileset.Source](source) // The API server has checked it.
	}
	if l.workingCopy.repository == "" {
		return new(fileset.Disk).Artifact(checkout.Dir, fileset.Source{Ignore: spec.Ignore}, nil)
	}
	return new(fileset.Disk).Artifact(l.workingCopy.repository, spec, nil)
}

// sourcePath is a Kustomization's path or a HelmRelease's chart.
func (m *Manager) sourcePath() string {
	if m.Resource == nil {
		return ""
	}
	path, _, _ := unstructured.NestedString(m.Resource.Object, "spec", "path")
	chart, _, _ := unstructured.NestedString(m.Resource.Object, "spec", "chart", "spec", "chart")
	return path + chart
}
