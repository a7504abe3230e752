package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
)

// store keeps objects in memory, so that a test can play Flux one step at a time. test/holds has
// the real API server with its conflicts, and test/flux the real controllers.
type store struct {
	*Reconciler
	t *testing.T

	mu      sync.Mutex
	objects map[objmeta.ID]object.Object
	version int
	// forbidden objects can be neither read nor written.
	forbidden []objmeta.ID
}

func newStore(t *testing.T, objects ...object.Object) *store {
	s := &store{Reconciler: reconciler(), t: t, objects: map[objmeta.ID]object.Object{}}
	for _, obj := range objects {
		s.put(obj)
	}
	listKinds := map[schema.GroupVersionResource]string{}
	for kind := range kinds.All {
		listKinds[must.Value(s.RESTMapping(kind.GroupKind())).Resource] = kind.Kind + "List"
	}
	client := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), listKinds)
	client.PrependReactor("*", "*", s.react)
	s.Client = &kube.Client{Dynamic: client, Mapper: s}
	s.MayPause = func(_ context.Context, _ *guard.Lock, id objmeta.ID) (bool, error) {
		return !slices.Contains(s.forbidden, id), nil
	}
	return s
}

// RESTMapping takes a kind's own name for that of its resource.
func (*store) RESTMapping(kind schema.GroupKind, _ ...string) (*meta.RESTMapping, error) {
	resource := schema.GroupVersionResource{Group: kind.Group, Version: "v1", Resource: kind.Kind}
	return &meta.RESTMapping{Resource: resource, GroupVersionKind: kind.WithVersion("v1"), Scope: meta.RESTScopeNamespace}, nil
}

func (s *store) put(obj object.Object) {
	s.version++
	obj = object.Object{Unstructured: obj.DeepCopy()}
	obj.SetResourceVersion(strconv.Itoa(s.version))
	s.objects[obj.ID()] = obj
}

func (s *store) react(action clienttesting.Action) (bool, runtime.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	resource := action.GetResource().GroupResource()
	id := objmeta.ID{Group: resource.Group, Kind: resource.Resource, Namespace: action.GetNamespace()}
	if list, isList := action.(clienttesting.ListAction); isList {
		return true, s.list(id, list.GetListRestrictions().Labels), nil
	}
	id.Name = action.(clienttesting.GetAction).GetName()
	switch obj, found := s.objects[id]; {
	case slices.Contains(s.forbidden, id):
		return true, nil, apierrors.NewForbidden(resource, id.Name, errors.New(`User "alice" cannot`))
	case !found:
		return true, nil, apierrors.NewNotFound(resource, id.Name)
	case action.GetVerb() == "patch":
		s.put(obj.Patch("fluxguard", string(action.(clienttesting.PatchAction).GetPatch())))
	}
	return true, s.objects[id].DeepCopy(), nil
}

func (s *store) list(like objmeta.ID, selector labels.Selector) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	for id, obj := range s.objects {
		if id.GroupKind() == like.GroupKind() && (like.Namespace == "" || id.Namespace == like.Namespace) && selector.Matches(labels.Set(obj.GetLabels())) {
			list.Items = append(list.Items, *obj.DeepCopy())
		}
	}
	return list
}

func (s *store) get(like object.Object) object.Object { return s.objects[like.ID()] }

func (s *store) patch(like object.Object, fieldManager, patch string) {
	s.put(s.get(like).Patch(fieldManager, patch))
}

// sync is what the webhook does: it also knows every object that is held.
func (s *store) sync(cause flux.HoldCause) *Outcome {
	s.t.Helper()
	var held []objmeta.ID
	for id, obj := range s.objects {
		if HeldFor(obj, cause) != 0 {
			held = append(held, id)
		}
	}
	outcome, err := s.Sync(s.t.Context(), cause, held...)
	must.Succeed(s.t, err)
	return outcome
}

// expectHolds wants, for example, "pay: skip pause; shop: keep", with the objects in the order of their names.
func (s *store) expectHolds(cause flux.HoldCause, want string) {
	s.t.Helper()
	var found []string
	for id, obj := range s.objects {
		var names string
		for i, switches := range []flux.Switches{flux.Skip, flux.Pause, flux.Keep, flux.ContainsProtected, flux.RunsForExemption, flux.Excludes} {
			if HeldFor(obj, cause).Has(switches) {
				names += " " + []string{"skip", "pause", "keep", "mark", "runs", "excludes"}[i]
			}
		}
		if names != "" {
			found = append(found, id.Name+":"+names)
		}
	}
	if slices.Sort(found); strings.Join(found, "; ") != want {
		s.t.Fatalf("the holds are %q, want %q", strings.Join(found, "; "), want)
	}
}

// appliedBy returns an object as a manager in flux-system has applied it.
func appliedBy(kind, name string, obj object.Object) object.Object {
	controller := map[string]string{flux.Kustomization: "kustomize-controller", flux.HelmRelease: "helm-controller"}[kind]
	return obj.Apply(cmp.Or(controller, "flux-operator"), fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, labels: {%s}}}",
		obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace(), obj.GetName(), object.Marks(kind, name)))
}

func deployment(name string) object.Object {
	return object.Create("creator", fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: %s},
  spec: {template: {spec: {containers: [{name: app, image: web, envFrom: [{configMapRef: {name: settings}}]}]}}}}`, name))
}

func shop() object.Object {
	return object.Create("creator", "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")
}

const (
	locked   = "metadata: {labels: {fluxguard.io/locked: all}}"
	unlocked = "metadata: {labels: {fluxguard.io/locked: null}}"
)
