package offline

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// specs decodes each object once, though every wave asks again on both sides. Nothing changes an object once it is rendered.
type specs struct {
	digests        parallel.Memo[*unstructured.Unstructured, string]
	managers       parallel.Memo[*unstructured.Unstructured, *flux.Manager]
	kustomizations parallel.Memo[*unstructured.Unstructured, render.KustomizationSpec]
	sources        parallel.Memo[*unstructured.Unstructured, sourceSpec]
}

// digest stands for an object's whole spec.
func (s *specs) digest(object *unstructured.Unstructured) string {
	digest, _ := s.digests.Get(object, func() (string, error) { return digestOf(object.Object["spec"]), nil })
	return digest
}

func (s *specs) manager(object *unstructured.Unstructured) *flux.Manager {
	manager, _ := s.managers.Get(object, func() (*flux.Manager, error) { return flux.ReadManager(object), nil })
	return manager
}

func (s *specs) kustomization(object *unstructured.Unstructured) (render.KustomizationSpec, error) {
	return s.kustomizations.Get(object, func() (render.KustomizationSpec, error) { return render.Spec[render.KustomizationSpec](object) })
}

func (s *specs) source(object *unstructured.Unstructured) (sourceSpec, error) {
	return s.sources.Get(object, func() (sourceSpec, error) { return render.Spec[sourceSpec](object) })
}
