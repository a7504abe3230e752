package offline

import (
	"fmt"
	"slices"
	"sync"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// side is one of the two directories.
type side struct {
	*layout.Scan
	clusters []layout.Cluster
	// files is the directory as it is, and artifacts as each source packs it.
	files     *fileset.Tree
	artifacts parallel.Memo[artifactKey, *fileset.Tree]
	// mapped are the directories that stand in for chart repositories.
	mapped parallel.Memo[string, *fileset.Tree]
}

type artifactKey struct{ root, source string }

func (r *run) newSide(dir *layout.Directory) *side {
	dir.Forget(func(file string) bool { return r.ignores(dir, file) })
	scan := dir.Scan(r.root)
	return &side{Scan: scan, clusters: scan.Clusters(r.supplied, r.repository.isRemote), files: r.reader.Plain(dir.Dir, dir.Untracked...)}
}

// artifact returns a directory as source-controller would pack it.
func (s *side) artifact(root string, source fileset.Source) (*fileset.Tree, error) {
	return s.artifacts.Get(artifactKey{root, fmt.Sprintf("%q", source)}, func() (*fileset.Tree, error) { return s.Disk.Artifact(root, source, s.Untracked) })
}

// readAhead finds the inputs of each Kustomization that the files define, as most sources would serve them.
func (s *side) readAhead() {
	for base, dir := range s.Builds() {
		if tree, err := s.artifact(base, fileset.Source{}); err == nil {
			tree.Build(dir)
		}
	}
}

// plain returns a directory with all its files.
func (s *side) plain(dir string) *fileset.Tree {
	tree, _ := s.mapped.Get(dir, func() (*fileset.Tree, error) { return s.Disk.Plain(dir), nil })
	return tree
}

// successorOf finds a cluster of the other side that has moved to another directory on this side. The same file defines both.
func (s *side) successorOf(former layout.Cluster) (layout.Cluster, bool) {
	if same, _ := s.cluster(former.Dir); len(same.Sync) > 0 {
		return layout.Cluster{}, false
	}
	for _, c := range s.clusters {
		if slices.ContainsFunc(c.Files, func(file string) bool { return slices.Contains(former.Files, file) }) {
			return c, true
		}
	}
	return layout.Cluster{}, false
}

func (s *side) cluster(dir string) (layout.Cluster, bool) {
	if i := slices.IndexFunc(s.clusters, func(c layout.Cluster) bool { return c.Dir == dir }); i >= 0 {
		return s.clusters[i], true
	}
	return layout.Cluster{}, false
}

// progress counts the renders of all sections. report may be nil.
type progress struct {
	report      func(done, total int)
	mu          sync.Mutex
	done, total int
}

func (p *progress) add(done, total int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total = p.done+done, p.total+total
	if p.report != nil && done > 0 {
		p.report(p.done, p.total)
	}
}
