package layout

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const bootstrap = verdict.BootstrapName

// Cluster is a directory that a cluster syncs.
type Cluster struct {
	// Dir is relative. So is Base, where the paths of the repository start; it is empty if that is not known.
	Dir, Base string
	// Sync has the Kustomization that syncs Dir, and its source if no manifest has that. It is empty for a cluster that is known only by convention.
	Sync []*unstructured.Unstructured
	// Files are those that say so.
	Files []string
	// Patches are a FluxInstance's, and apply to Sync.
	Patches []types.Patch
	// IsSupplied is true if Sync is the user's, and may be of another repository.
	IsSupplied bool
}

// Clusters finds the clusters by what syncs them, and else by Flux's convention. supplied are objects that exist only in the cluster.
// isRemote reports whether a URL is one of this repository.
func (s *Scan) Clusters(supplied []*unstructured.Unstructured, isRemote func(url string) bool) []Cluster {
	if s.Disk.IsChart(s.Dir) {
		return nil
	}
	conventional := s.conventionalDirs()
	var found []Cluster
	for _, spec := range s.instances {
		if k, isHere := s.locate(newKustomization(spec.kustomization())); isHere {
			found = append(found, Cluster{Dir: k.dir, Base: k.base, Files: []string{spec.file}, Sync: []*unstructured.Unstructured{k.object, spec.source()}, Patches: spec.Kustomize.Patches})
		}
	}
	syncs := slices.DeleteFunc(slices.Clone(s.kustomizations), func(k kustomization) bool { return !s.syncsCluster(k, conventional) })
	for _, k := range syncs {
		// Another repository, such as a private twin of this one, may have the same path.
		url := s.repositories[k.source.Name]
		isOfTwin := url != "" && !isRemote(url) && slices.ContainsFunc(syncs, func(own kustomization) bool { return own.dir == k.dir && isRemote(s.repositories[own.source.Name]) })
		if !isOfTwin {
			found = append(found, Cluster{Dir: k.dir, Base: k.base, Files: []string{k.file}, Sync: []*unstructured.Unstructured{withBootstrapDefaults(k.object)}})
		}
	}
	found = append(found, s.suppliedClusters(supplied)...)
	told := slices.Clone(found)
	// A directory's name alone is evidence only where nothing else says how the tree is deployed.
	isNameEnough := len(told) == 0 && !s.has("kustomization.yaml")
	for _, dir := range conventional {
		if slices.ContainsFunc(told, func(c Cluster) bool { return s.overlaps(c, dir) }) || s.isBaseOfAny(dir, conventional) {
			continue
		}
		hasFlux := s.tree.Build(s.Abs(dir)).Mention("kustomize.toolkit.fluxcd.io/v", flux.FluxInstance)
		if isNameEnough && !s.isAppliedFromAny(dir, conventional) || hasFlux && !s.isAppliedFromAny(dir, []string{"."}) {
			found = append(found, Cluster{Dir: dir})
		}
	}
	return merged(found)
}

// merged returns one cluster for each directory, in order. The first that was found says what syncs it.
func merged(found []Cluster) (clusters []Cluster) {
	slices.SortStableFunc(found, func(a, b Cluster) int { return cmp.Compare(a.Dir, b.Dir) })
	for _, c := range found {
		if last := len(clusters) - 1; last >= 0 && clusters[last].Dir == c.Dir {
			clusters[last].Files = append(clusters[last].Files, c.Files...)
		} else {
			clusters = append(clusters, c)
		}
	}
	return clusters
}

// syncsCluster reports whether a Kustomization is the bootstrap one, or else applies itself and is applied by no other.
func (s *Scan) syncsCluster(k kustomization, conventional []string) bool {
	hasBootstrapSource := cmp.Or(k.source.Name, bootstrap) == bootstrap
	switch {
	case k.object.GetName() == bootstrap && hasBootstrapSource:
		// A shared base may have one whose path each cluster patches.
		isAtTop := path.Dir(k.file) == path.Join(k.dir, bootstrap) || len(conventional) == 0
		return k.dir != k.base || isAtTop && s.builds(k.dir, k.file)
	case !Contains(k.dir, k.file) || k.dir == k.base && !hasBootstrapSource:
		return false // Every repository has a top, so that path tells nothing.
	case slices.ContainsFunc(conventional, func(dir string) bool { return dir != k.dir && Contains(dir, k.dir) }):
		return false
	}
	isAppliedByOther := slices.ContainsFunc(s.kustomizations, func(other kustomization) bool {
		return other.dir != k.dir && other.dir != other.base && Contains(other.dir, k.file) && s.builds(other.dir, k.file)
	})
	return s.builds(k.dir, k.file) && !isAppliedByOther
}

// suppliedClusters puts the supplied Kustomizations that no file defines into one cluster.
func (s *Scan) suppliedClusters(supplied []*unstructured.Unstructured) []Cluster {
	var roots []kustomization
	for _, object := range supplied {
		if !IsManager(objmeta.IDOf(object), flux.Kustomization) {
			continue
		}
		isInTree := slices.ContainsFunc(s.kustomizations, func(k kustomization) bool { return k.object.GetName() == object.GetName() })
		if k, isHere := s.locate(newKustomization(object)); isHere && !isInTree {
			roots = append(roots, k)
		}
	}
	if len(roots) == 0 {
		return nil
	}
	cluster := Cluster{Dir: roots[0].dir, Base: roots[0].base, IsSupplied: true}
	for _, k := range roots {
		cluster.Sync = append(cluster.Sync, k.object)
	}
	if len(roots) > 1 {
		cluster.Dir = "."
	}
	return []Cluster{cluster}
}

func (s *Scan) overlaps(c Cluster, dir string) bool {
	absolute := s.Abs(dir)
	return Contains(c.Dir, dir) || Contains(dir, c.Dir) ||
		slices.ContainsFunc(s.tree.Build(s.Abs(c.Dir)).Paths, func(file string) bool { return fileset.Within(absolute, file) })
}

// isBaseOfAny reports whether the build of another directory includes that of one.
func (s *Scan) isBaseOfAny(dir string, others []string) bool {
	file := s.kustomizationFile(dir)
	return file != "" && slices.ContainsFunc(others, func(other string) bool { return other != dir && s.builds(other, s.relative(file)) })
}

// isAppliedFromAny reports whether a Kustomization that is outside a directory, and in one of some others, applies that directory.
func (s *Scan) isAppliedFromAny(dir string, others []string) bool {
	return slices.ContainsFunc(s.kustomizations, func(k kustomization) bool {
		return k.dir == dir && !Contains(dir, k.file) && slices.ContainsFunc(others, func(other string) bool { return Contains(other, k.file) })
	})
}

// conventionalDirs returns each topmost directory with manifests under clusters/, at the top or one level down, and each that flux bootstrap has written to.
func (s *Scan) conventionalDirs() []string {
	var dirs []string
	hasTopLevel := slices.ContainsFunc(s.files, func(file string) bool { return Contains("clusters", file) })
	for _, file := range s.files {
		dir, _, _ := strings.Cut(path.Dir(file)+"/", "/"+bootstrap+"/")
		dir = strings.TrimSuffix(dir, "/")
		_, below, _ := strings.Cut(dir, "/")
		isUnderClusters := Contains(path.Join(s.relative(s.ArtifactRoot()), "clusters"), dir) || !hasTopLevel && Contains("clusters", below)
		isKnown := slices.ContainsFunc(dirs, func(known string) bool { return Contains(known, dir) })
		isSync := file == path.Join(dir, bootstrap, "gotk-sync.yaml")
		if !isKnown && !isHidden(file) && s.ChartOf(file) == "" && (isSync || isUnderClusters && s.isManifest(file)) {
			dirs = append(slices.DeleteFunc(dirs, func(known string) bool { return Contains(dir, known) }), dir)
		}
	}
	return dirs
}

// withBootstrapDefaults completes a Kustomization that the build gives its namespace, or that is a patch of the bootstrap one.
func withBootstrapDefaults(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	object.SetNamespace(cmp.Or(object.GetNamespace(), bootstrap))
	if flux.ReadManager(object).Source.Name == "" {
		_ = unstructured.SetNestedStringMap(object.Object, map[string]string{"kind": "GitRepository", "name": bootstrap}, "spec", "sourceRef") // spec has a path.
	}
	return object
}

func (i instance) name() string       { return cmp.Or(i.Sync.Name, bootstrap) }
func (i instance) sourceKind() string { return cmp.Or(i.Sync.Kind, "GitRepository") }

// kustomization returns what Flux Operator makes of spec.sync, besides the source.
func (i instance) kustomization() *unstructured.Unstructured {
	return i.object("kustomize.toolkit.fluxcd.io/v1", flux.Kustomization,
		map[string]any{"path": i.Sync.Path, "prune": true, "sourceRef": map[string]any{"kind": i.sourceKind(), "name": i.name()}})
}

func (i instance) source() *unstructured.Unstructured {
	return i.object(verdict.SourceGroup+"/v1", i.sourceKind(), map[string]any{"url": i.Sync.URL, "ref": map[string]any{"name": i.Sync.Ref}})
}

func (i instance) object(apiVersion, kind string, spec map[string]any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": apiVersion, "kind": kind, "metadata": map[string]any{"name": i.name(), "namespace": bootstrap}, "spec": spec,
	}}
}
