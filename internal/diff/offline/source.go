package offline

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/offline/layout"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/git"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// sourceSpec is the union of what is read of Flux's kinds of source.
type sourceSpec struct {
	fileset.Source
	URL                      string
	Include                  []struct{}
	Insecure                 bool
	SecretRef, CertSecretRef struct{ Name string }
	LayerSelector            struct{ MediaType string }
	Ref                      struct {
		gitReference
		Digest, SemverFilter string
	}
}

// source returns a source's spec. It is false if the source has not turned up.
func (v *view) source(n *node, k key) (spec sourceSpec, found bool, err error) {
	object := v.find(k)
	if object == nil {
		if k.Name != verdict.BootstrapName {
			n.missing = append(n.missing, k.ID)
		}
		return spec, false, nil
	}
	if spec, err = v.specs.source(object); err != nil {
		err = fmt.Errorf("%s: %w", k, err)
	}
	return spec, true, err
}

// learnIdentities finds the sources that sync the cluster, and adds their URLs to the remotes.
// The root's file and the root's own build name different ones if that file is only a patch.
func (v *view) learnIdentities() {
	if v.isSynced() {
		root := v.roots[0]
		v.state.sourcesOfRoot = []key{
			verdict.SourceKey(root, v.specs.manager(v.inCluster[root]).Source), verdict.SourceKey(root, v.specs.manager(v.state.definitions[root]).Source),
		}
	}
	bootstrap := verdict.SourceKey(key{}, objmeta.Ref{Kind: "GitRepository", Namespace: verdict.BootstrapName, Name: verdict.BootstrapName})
	sources := append([]key{bootstrap}, v.state.sourcesOfRoot...)
	for _, source := range sources {
		if object := v.find(source); object != nil {
			if spec, _ := v.specs.source(object); spec.URL != "" {
				v.own.Insert(git.Identity(spec.URL))
			}
		}
	}
}

// isSynced reports whether the tree itself says what syncs the cluster. There is one root then.
func (v *view) isSynced() bool { return len(v.roots) > 0 && !v.cluster.IsSupplied }

// isThisRepository reports whether a source serves the files of this tree. file is a path that is wanted of it.
func (v *view) isThisRepository(source key, spec sourceSpec, file string) bool {
	isBootstrap := source.Name == verdict.BootstrapName
	switch {
	case isBootstrap && source.Namespace == verdict.BootstrapName || slices.Contains(v.state.sourcesOfRoot, source):
		return true
	case spec.URL != "" && v.own.Len() > 0:
		return v.own.Has(git.Identity(spec.URL))
	}
	// With no URL to go by, the name or a path that exists is the evidence.
	return isBootstrap || !v.isSynced() && path.Clean("/"+file) != "/" && v.side.BaseOf(file) != ""
}

// isPublishedAlongside reports whether an OCI artifact may lie beside the one that syncs the cluster. CI may then make both of this repository.
func (v *view) isPublishedAlongside(source key, spec sourceSpec) bool {
	if source.Kind != flux.OCIRepository {
		return false
	}
	return !v.isSynced() || slices.ContainsFunc(v.specsOfRootSources(), func(own sourceSpec) bool {
		return strings.HasPrefix(own.URL, "oci://") && path.Dir(own.URL) == path.Dir(spec.URL)
	})
}

// specsOfRootSources returns the specs of those sources that sync the cluster, and that have turned up.
func (v *view) specsOfRootSources() (specs []sourceSpec) {
	for _, synced := range v.state.sourcesOfRoot {
		if object := v.find(synced); object != nil {
			spec, _ := v.specs.source(object) // The root reports it.
			specs = append(specs, spec)
		}
	}
	return specs
}

// filesOf returns what a source serves. file is a path that is wanted of it.
func (v *view) filesOf(ctx context.Context, n *node, source key, file string) (*fileset.Tree, error) {
	if source.Kind == flux.ExternalArtifactKind().Kind {
		return v.generatedFiles(n, source)
	}
	spec, found, err := v.source(n, source)
	mapped := v.sources.of(source, spec.URL)
	spec.URL = cmp.Or(mapped.url, spec.URL)
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(file, "${"):
		return nil, skipped(fmt.Sprintf("its path %s has a variable without a value: give that with --supply", file))
	case mapped.dir != "" && mapped.dir != ".":
		return v.mappedFiles(ctx, n, source, spec, mapped)
	case mapped.dir == "" && !v.isThisRepository(source, spec, file):
		n.dependOn(spec)
		n.isElsewhere = n.Kind != flux.ArtifactGenerator
		v.reached.addUnmapped(source, v.side, file)
		if v.isPublishedAlongside(source, spec) {
			v.reached.addSibling(source)
		}
		if found {
			return nil, skipped(fmt.Sprintf("%s is another repository. To see it, check it out, and add %s", source, toMap(source, "DIR")))
		}
		return nil, skipped(fmt.Sprintf("%s of %s is not in this tree. To see it, add %s", cmp.Or(file, "./"), source, toMap(source, "DIR")))
	}
	root, err := v.revisionOf(ctx, n, source, spec)
	if err != nil {
		return nil, err
	}
	if root == "" && mapped.dir != "" {
		root = mapped.in(v.side)
	}
	root = cmp.Or(root, v.base(file))
	if len(spec.Include) > 0 {
		n.notes = append(n.notes, fmt.Sprintf("what %s includes from other repositories is left out", source))
		if !v.reader.Exists(layout.Join(root, file)) {
			return nil, skipped(fmt.Sprintf("%s takes %s from another repository", source, file))
		}
	}
	return v.side.artifact(root, spec.Source)
}

// mappedFiles returns the directory that the user has given for a source. A second checkout is read at the source's pin, if it has that.
func (v *view) mappedFiles(ctx context.Context, n *node, source key, spec sourceSpec, mapped mapping) (*fileset.Tree, error) {
	root := mapped.in(v.side)
	if pin := spec.Ref.pin(); pin != "" && filepath.IsAbs(mapped.dir) {
		checkout, _ := v.checkouts.Get(root, func() (*repository, error) { return v.openRepository(ctx, root), nil })
		pinned, err := checkout.pinned(ctx, spec.Ref.gitReference)
		if err != nil {
			return nil, err
		}
		if pinned == "" {
			n.dependOn(pin)
			n.isPartial = true
			n.notes = append(n.notes, fmt.Sprintf("%s is pinned to %s, and is rendered from its directory as that is", source, pin))
		}
		root = cmp.Or(pinned, root)
	}
	// Both sides share a directory outside the repository.
	if filepath.IsAbs(mapped.dir) {
		return v.from.artifact(root, spec.Source)
	}
	return v.side.artifact(root, spec.Source)
}

// revisionOf returns the directory of the revision that a source of this repository is pinned to. It is empty for this tree.
func (v *view) revisionOf(ctx context.Context, n *node, source key, spec sourceSpec) (string, error) {
	ref := spec.Ref.gitReference
	switch pin := ref.pin(); {
	case source.Kind != "GitRepository":
		return "", nil
	case guard.ReadGate(v.find(source)) != nil:
		n.notes = append(n.notes, fmt.Sprintf("%s is a gate, so this change waits there until someone approves it", source))
		return "", nil
	case pin == "" && !v.followsOtherBranch(source, ref):
		if branch := ref.branch(); branch != "" && v.branch != "" && branch != v.branch {
			n.notes = append(n.notes, fmt.Sprintf("%s follows the branch %s, and gets this change only once it is there", source, branch))
		}
		return "", nil
	case pin == "":
		dir, err := v.repository.pinned(ctx, gitReference{Name: "refs/remotes/origin/" + ref.branch()})
		if dir == "" && err == nil {
			err = skipped(fmt.Sprintf("%s follows the branch %s, which this clone does not have", source, ref.branch()))
		}
		return dir, err
	case slices.Contains(v.roots, n.key): // At that revision the source may name yet another.
		n.notes = append(n.notes, fmt.Sprintf("%s is pinned to %s, and gets this change only with a new revision", source, pin))
		return "", nil
	}
	dir, err := v.repository.pinned(ctx, ref)
	if dir == "" && err == nil {
		err = skipped(fmt.Sprintf("%s is pinned to %s, which this clone does not have", source, ref.pin()))
	}
	return dir, err
}

// followsOtherBranch reports whether a source follows neither the branch that the change goes into, nor the one that the cluster syncs.
func (v *view) followsOtherBranch(source key, ref gitReference) bool {
	ours := []string{v.branch}
	for _, spec := range v.specsOfRootSources() {
		ours = append(ours, spec.Ref.branch())
	}
	isAnyKnown := cmp.Or(ours...) != ""
	return source.Name != verdict.BootstrapName && ref.branch() != "" && isAnyKnown && !slices.Contains(ours, ref.branch())
}

// checkoutOf returns where a build finds a path of a tree.
func (r *run) checkoutOf(tree *fileset.Tree, file string) (render.Checkout, error) {
	checkout := render.Checkout{Root: tree.Root, Dir: layout.Join(tree.Root, file)}
	if !r.reader.Exists(checkout.Dir) || tree.Hides(checkout.Dir) {
		return checkout, fmt.Errorf("path %s is not in the repository", file)
	}
	return checkout, nil
}
