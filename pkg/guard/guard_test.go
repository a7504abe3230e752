package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
)

const (
	kustomize  = "system:serviceaccount:flux-system:kustomize-controller"
	helm       = "system:serviceaccount:flux-system:helm-controller"
	velero     = "system:serviceaccount:velero:velero"
	keda       = "system:serviceaccount:keda:keda-operator"
	kubernetes = "system:serviceaccount:kube-system:replicaset-controller"

	// admitted is a verdict without a denial or a warning.
	admitted = ""
)

// client is a user and the field manager that it names.
type client struct{ user, fieldManager string }

func kubectl(user string) client  { return client{user, "kubectl-patch"} }
func plugin(user string) client   { return client{user, "fluxguard"} }
func kustomizeController() client { return client{kustomize, "kustomize-controller"} }

func (c client) request(before, after object.Object) *guard.Request {
	req := &guard.Request{Old: before.Unstructured, New: after.Unstructured, User: guard.User{Username: c.user, Groups: []string{"team-" + c.user}}}
	if req.Old != nil {
		req.ID = objmeta.IDOf(before)
	}
	if req.New != nil {
		req.ID, req.FieldManager = objmeta.IDOf(after), c.fieldManager
	}
	return req
}

func (c client) creates(manifest string) *guard.Request {
	return c.request(object.Object{}, object.Create(c.fieldManager, manifest))
}

func (c client) patches(obj object.Object, patch string) *guard.Request {
	return c.request(obj, obj.Patch(c.fieldManager, patch))
}

func (c client) applies(obj object.Object, manifest string) *guard.Request {
	return c.request(obj, obj.Apply(c.fieldManager, manifest))
}

func (c client) deletes(obj object.Object) *guard.Request { return c.request(obj, object.Object{}) }

type row struct {
	name    string
	request *guard.Request
	cluster []object.Object
	// want is admitted, or part of the denial, or "warning: " and part of the warning.
	want string
}

func with(objects ...object.Object) []object.Object { return objects }

func judge(t *testing.T, check guard.Check, rows []row) {
	t.Helper()
	for _, row := range rows {
		t.Run(row.name, func(t *testing.T) {
			verdict, err := newCluster(row.cluster...).guard().Judge(t.Context(), check, row.request)
			expect(t, verdict, err, row.want)
		})
	}
}

func expect(t *testing.T, verdict guard.Verdict, err error, want string) {
	t.Helper()
	got, other := verdict.Denial, strings.Join(verdict.Warnings, "\n")
	want, isWarning := strings.CutPrefix(want, "warning: ")
	if isWarning {
		got, other = other, got
	}
	if err != nil || other != "" || !strings.Contains(got, want) || (got == "") != (want == admitted) {
		t.Errorf("denial %q, warnings %q, error %v; want %q", verdict.Denial, verdict.Warnings, err, want)
	}
	if slices.Contains(guard.Codes(), verdict.Code) != (want != admitted) {
		t.Errorf("the verdict %q has the reason %q", got, verdict.Code)
	}
}

func deployment(labels, image string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web, labels: {%s}},
  spec: {replicas: 2, template: {spec: {containers: [{name: app, image: %q}]}}}}`, labels, image)
}

func setImage(image string) string {
	return fmt.Sprintf("spec: {template: {spec: {containers: [{name: app, image: %q}]}}}", image)
}

func namespace(labels string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {" + labels + "}}}"
}

func labels(pairs string) string      { return "metadata: {labels: {" + pairs + "}}" }
func annotations(pairs string) string { return "metadata: {annotations: {" + pairs + "}}" }

// lock is the patch by which alice locks an object, with further annotations.
func lock(scope, more string) string {
	return fmt.Sprintf("metadata: {labels: {fluxguard.io/locked: %q}, annotations: {fluxguard.io/locked-by: alice, %s}}", scope, more)
}

func poisonImage(spec string) string {
	return "{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: bad}, spec: {" + spec + "}}"
}

func banned(spec string) []object.Object { return with(object.Parse(poisonImage(spec))) }

func byKustomization(name string) string { return object.Marks(flux.Kustomization, name) }

func kustomization(name string, inventory ...string) object.Object {
	return object.Manager(flux.Kustomization, name, inventory...)
}

const controlled = "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: a, controller: true}]"

func pod(metadata, spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: web, " + metadata + "}, spec: {" + spec + "}}"
}
