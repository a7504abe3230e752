package offline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/diff/source/generator"
	"github.com/fluxguard/fluxguard/internal/diff/verdict"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// artifact is an ExternalArtifact's files.
type artifact struct {
	tree *fileset.Tree
	// incomplete says why some of its files cannot be had, if so.
	incomplete error
}

// generatorSources are the sources of an ArtifactGenerator, by alias. Each source is in exactly one of the maps.
type generatorSources struct {
	trees      map[string]*fileset.Tree
	outOfReach map[string]error
}

// planGenerator gives an ArtifactGenerator its recipe. Both sides make their artifacts,
// and each manager that uses an artifact then shows whether the change touches it.
func (v *view) planGenerator(ctx context.Context, n *node, definition *unstructured.Unstructured) error {
	spec, err := render.Spec[generator.Spec](definition)
	if err != nil {
		return err
	}
	sources := generatorSources{map[string]*fileset.Tree{}, map[string]error{}}
	for _, source := range spec.Sources {
		tree, err := v.filesOf(ctx, n, verdict.SourceKey(n.key, source.Ref), firstPathOf(spec, source.Alias))
		if _, isSkipped := errors.AsType[skipped](err); isSkipped {
			sources.outOfReach[source.Alias] = err
		} else if err != nil {
			return err
		} else {
			sources.trees[source.Alias] = tree
		}
	}
	n.variant = fmt.Sprint(rootsOf(sources.trees), sources.outOfReach)
	n.render = func(context.Context) (output, error) { return v.generate(n, spec, sources) }
	return nil
}

// firstPathOf returns a path that a source must have, up to its first pattern.
func firstPathOf(spec generator.Spec, alias string) string {
	for _, artifact := range spec.Artifacts {
		for _, c := range artifact.Copy {
			if from, path := generator.SplitAlias(c.From); from == alias {
				top, _, _ := strings.Cut(path, "/")
				return strings.TrimRight(top, "*")
			}
		}
	}
	return ""
}

// rootsOf returns an identity for each tree, by alias. It is the tree's address, since two trees with one root may ignore different files.
func rootsOf(trees map[string]*fileset.Tree) map[string]string {
	roots := map[string]string{}
	for alias, tree := range trees {
		roots[alias] = fmt.Sprintf("%p", tree)
	}
	return roots
}

func (v *view) generate(n *node, spec generator.Spec, sources generatorSources) (out output, err error) {
	for _, tree := range sources.trees {
		if err := v.reader.WriteOutAll(tree.Root); err != nil {
			return out, err
		}
	}
	wanted := spec.Artifacts
	if spec.PathPattern != "" {
		alias, _ := generator.SplitAlias(spec.PathPattern)
		switch {
		case sources.outOfReach[alias] != nil:
			return out, sources.outOfReach[alias]
		case sources.trees[alias] == nil:
			return out, fmt.Errorf("pathPattern: no source has the alias %s", alias)
		}
		if wanted, err = spec.Expand(sources.trees[alias]); err != nil {
			return out, err
		}
	}
	out.artifacts = map[string]artifact{}
	for _, one := range wanted {
		if out.artifacts[one.Name], err = v.makeArtifact(one, sources); err != nil {
			return out, fmt.Errorf("artifact %s: %w", one.Name, err)
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(flux.ExternalArtifactKind().WithVersion("v1"))
		object.SetNamespace(n.Namespace)
		object.SetName(one.Name)
		out.Objects = append(out.Objects, object)
	}
	return out, nil
}

// makeArtifact copies what can be had, even if that is not all: a change to one of those files must not pass unseen.
func (v *view) makeArtifact(spec generator.Artifact, sources generatorSources) (made artifact, err error) {
	spec.Copy = slices.DeleteFunc(slices.Clone(spec.Copy), func(c generator.Copy) bool {
		alias, _ := generator.SplitAlias(c.From)
		if sources.outOfReach[alias] != nil {
			made.incomplete = sources.outOfReach[alias]
		}
		return sources.outOfReach[alias] != nil
	})
	made.tree, err = v.artifacts.Get(fmt.Sprint(spec.Copy, rootsOf(sources.trees), made.incomplete), func() (*fileset.Tree, error) {
		dir, err := os.MkdirTemp(v.scratch, "artifact-")
		if err != nil {
			return nil, err
		}
		origins, err := spec.Make(dir, sources.trees)
		v.reached.addOrigins(origins, made.incomplete != nil)
		return v.reader.Plain(dir), err
	})
	return made, err
}

// generatedFiles returns the files of an ExternalArtifact.
func (v *view) generatedFiles(n *node, source key) (*fileset.Tree, error) {
	for _, claim := range v.state.claims[source] {
		if made, found := claim.node.rendering.artifacts[source.Name]; found {
			return made.tree, made.incomplete
		}
	}
	n.missing = append(n.missing, source.ID)
	return nil, skipped(fmt.Sprintf("no ArtifactGenerator was seen to make %s", source))
}
