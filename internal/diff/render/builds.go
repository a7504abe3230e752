package render

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render/worker"
)

// built is a build as it is remembered. Each caller unpacks a copy of its own.
type built struct {
	Objects worker.Packed[[]*unstructured.Unstructured]
	Kinds   []string
	Schemas setAside
	// NeedsSchemas is true for a build that has touched a stand-in for a schema. It has no objects.
	NeedsSchemas bool
}

// Directory builds a kustomize directory, or a directory of plain manifests.
func (r *Renderer) Directory(ctx context.Context, checkout Checkout) ([]*unstructured.Unstructured, error) {
	return r.build(ctx, buildJob{Checkout: checkout})
}

// build runs kustomize once for the same files and the same spec.
func (r *Renderer) build(ctx context.Context, build buildJob) ([]*unstructured.Unstructured, error) {
	if build.SetsSchemasAside = build.Checkout.Digest != ""; r.patchesMiss(build) {
		delete(build.Spec, "patches")
	}
	for ; ; build.SetsSchemasAside = false {
		done, err := r.buildOnce(ctx, build)
		if err != nil {
			return nil, err
		}
		if done.NeedsSchemas {
			continue
		}
		objects, err := done.Objects.Unpack()
		// If a schema is malformed, kustomize names the file and the line.
		if err != nil || !build.SetsSchemasAside || r.restoreSchemas(objects, done.Schemas) == nil {
			return objects, err
		}
	}
}

func (r *Renderer) buildOnce(ctx context.Context, build buildJob) (built, error) {
	run := func() (built, error) {
		done, err := r.workers.Do(ctx, job{Build: &build}, r.TimeLimit)
		if complete := build.Checkout.Complete; err != nil && complete != nil && !worker.WasCutShort(err) && UnfetchedBase(err) == "" {
			if err = complete(); err == nil {
				done, err = r.workers.Do(ctx, job{Build: &build}, r.TimeLimit)
			}
		}
		return done.Built, err
	}
	if build.Checkout.Digest == "" {
		return run()
	}
	return r.builds.Get(build.key(), run)
}

// key is the same for two builds of the same files with the same spec.
func (j buildJob) key() string {
	spec, _ := json.Marshal(j.Spec) // It was decoded from JSON.
	return fmt.Sprint(j.Checkout.Digest, j.Checkout.WithoutBases, j.SetsSchemasAside, string(spec))
}

// patchesMiss reports whether the same files have been built without the spec's patches, and gave no kind that these target.
// That is so for a root which gives itself the patches that it gives its children.
func (r *Renderer) patchesMiss(build buildJob) bool {
	patches, _ := build.Spec["patches"].([]any)
	build.Spec = maps.Clone(build.Spec)
	delete(build.Spec, "patches")
	plain, wasBuilt := r.builds.Known(build.key())
	return wasBuilt && !plain.NeedsSchemas && !slices.ContainsFunc(patches, func(patch any) bool {
		fields, _ := patch.(map[string]any)
		kind, _, _ := unstructured.NestedString(fields, "target", "kind")
		return kind == "" || regexp.QuoteMeta(kind) != kind || slices.Contains(plain.Kinds, kind)
	})
}
