package object

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Deployment returns shop/web with one container, as Kustomization flux-system/apps has applied it.
func Deployment(image string) Object {
	return Apply("kustomize-controller", fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web, labels: {%s}},
  spec: {replicas: 2, template: {spec: {containers: [{name: app, image: %q}]}}}}`, Marks(flux.Kustomization, "apps"), image))
}

// Core returns an object of the core group in the namespace shop, with a name and one label.
func Core(kind, name string) Object {
	return Create("kubectl-create", fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {namespace: shop, name: %s, labels: {app: web}}}", kind, name))
}

// ID returns the object's ID.
func (o Object) ID() objmeta.ID { return objmeta.IDOf(o) }

// Labelled sets labels, given in YAML's flow style, as a field manager.
func (o Object) Labelled(manager, labels string) Object {
	return o.Patch(manager, "metadata: {labels: {"+labels+"}}")
}

// Held gives the object the record of a hold, which is JSON.
func (o Object) Held(record string) Object {
	return o.Patch("fluxguard", `metadata: {labels: {fluxguard.io/held: "true"}, annotations: {fluxguard.io/held-for: '`+record+`'}}`)
}

// Edited makes an edit as the plugin would, or returns its error.
func (o Object) Edited(edit func(*unstructured.Unstructured) error) (Object, error) {
	live := o.Aged()
	edited := live.DeepCopy()
	if err := edit(edited); err != nil {
		return o, err
	}
	return live.update("fluxguard", Object{edited}), nil
}
