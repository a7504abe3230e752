package render

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// postRender follows the HelmRelease's postRenderStrategy, which says whether hooks are post-rendered too.
func (s HelmReleaseSpec) postRender(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if strategy := cmp.Or(s.PostRenderStrategy, "combined"); strategy == "combined" {
		together, err := s.postRenderTogether(objects)
		// Hooks may share a name, which kustomize refuses. Such a chart runs only where the default is still Helm 3's.
		if err == nil || s.PostRenderStrategy != "" {
			return together, err
		}
	}
	hooks := slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return !flux.IsHook(o) })
	manifest, err := s.postRenderTogether(slices.DeleteFunc(objects, flux.IsHook))
	if err == nil && s.PostRenderStrategy == "separate" {
		hooks, err = s.postRenderTogether(hooks)
	}
	return append(manifest, hooks...), err
}

func (s HelmReleaseSpec) postRenderTogether(objects []*unstructured.Unstructured) (_ []*unstructured.Unstructured, err error) {
	for _, step := range s.PostRenderers {
		if objects, err = step.Kustomize.apply(objects); err != nil {
			return nil, fmt.Errorf("postRenderers: %w", err)
		}
	}
	ssautil.SetCommonMetadata(objects, s.CommonMetadata.Labels, s.CommonMetadata.Annotations)
	return objects, nil
}

// patches are the part of a kustomization.yaml that Flux's resources have for objects that are rendered already.
type patches struct {
	Patches []types.Patch
	Images  []types.Image
}

type patchJob struct {
	Objects []*unstructured.Unstructured
	Patches patches
}

// Patch applies kustomize patches to some objects.
func (r *Renderer) Patch(ctx context.Context, objects []*unstructured.Unstructured, with []types.Patch) ([]*unstructured.Unstructured, error) {
	done, err := r.workers.Do(ctx, job{Patch: &patchJob{objects, patches{Patches: with}}}, r.TimeLimit)
	return done.Objects, err
}

func (p patches) apply(objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	const file = "manifest.yaml"
	manifest, manifestErr := ssautil.ObjectsToYAML(objects)
	kustomization, err := json.Marshal(types.Kustomization{Resources: []string{file}, Patches: p.Patches, Images: p.Images})
	files := filesys.MakeFsInMemory()
	if err := cmp.Or(manifestErr, err, files.WriteFile(file, []byte(manifest)), files.WriteFile("kustomization.yaml", kustomization)); err != nil {
		return nil, err
	}
	built, err := kustomize(files, ".")
	if err != nil {
		return nil, err
	}
	return toObjects(built.Resources())
}
