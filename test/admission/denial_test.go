package admission_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	ssaerrors "github.com/fluxcd/pkg/ssa/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/property"
)

// denialsAreHarmless puts users' text wherever a denial quotes it. Under force, Flux deletes an
// object whose dry-run fails in a way that its IsImmutableError accepts.
func denialsAreHarmless(c cluster) {
	const user = "this is immutable"
	c.Kubectl(c.t, "create", "clusterrolebinding", "awkward", "--clusterrole=cluster-admin", "--user="+user)
	awkward, err := client.New(c.As(user), client.Options{Mapper: c.Client.RESTMapper()})
	must.Succeed(c.t, err)
	must.Succeed(c.t, c.Apply(c.t.Context(), "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: quoted}}"))
	c.kubectl("fluxguard poison add example.com/quoted")
	entry := strings.TrimSpace(c.kubectl(`get poisonimages -o jsonpath={.items[?(@.spec.image=="example.com/quoted")].metadata.name}`))

	words := rapid.SliceOfN(rapid.SampledFrom([]string{"is", "immutable", "field", " ", " ", "\t", "\n", "\f", `"`, "is immutable", "immutable field"}), 1, 8)
	property.Check(c.t, 30, func(t *rapid.T) {
		text := strings.Join(words.Draw(t, "words"), "")
		patch := func(obj *unstructured.Unstructured, patch string, options ...client.PatchOption) error {
			return awkward.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch)), options...)
		}
		quoted := object.Parse("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: quoted}}").Unstructured
		ban := object.Parse("{apiVersion: fluxguard.io/v1alpha1, kind: PoisonImage, metadata: {name: " + entry + "}}").Unstructured
		owned := object.Parse(namespace("shop")).Unstructured
		must.Succeed(c.t, patch(quoted, fmt.Sprintf(`{"metadata":{"labels":{%q:"all"},"annotations":{%q:%q,%q:%q,%q:%[5]q}}}`,
			v1alpha1.LockedLabel, v1alpha1.LockedByAnnotation, user, v1alpha1.LockReasonAnnotation, text, v1alpha1.LockExpiresAnnotation)))
		must.Succeed(c.t, patch(ban, fmt.Sprintf(`{"spec":{"reason":%q}}`, text)))

		for name, err := range map[string]error{
			"lock":            patch(quoted, `{"data":{"a":"b"}}`, client.DryRunAll),
			"freeze":          awkward.Delete(t.Context(), object.Parse(fluxsim.Deployment("frozen", "web", "")).Unstructured, client.DryRunAll),
			"poison":          c.dryRun(pod("example.com/quoted")),
			"malformed entry": patch(ban, fmt.Sprintf(`{"spec":{"semver":%q}}`, "x y "+text), client.DryRunAll),
			"owner":           patch(owned, `{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/name":null}}}`, client.DryRunAll),
		} {
			status, isStatus := err.(*apierrors.StatusError) //nolint:errorlint // the client does not wrap it
			if !isStatus || status.Status().Code != http.StatusForbidden || !apierrors.IsForbidden(err) || ssaerrors.IsImmutableError(err) {
				t.Fatalf("%s: got %#v", name, err)
			}
			if verdict, _ := guard.DenialOf(err); !slices.Contains(guard.Codes(), verdict.Code) {
				t.Fatalf("%s: the client gets the reason %q", name, verdict.Code)
			}
		}

		// Whoever writes a guarded object back as it is, is admitted.
		fieldManager := client.FieldOwner(rapid.SampledFrom([]string{"kubectl-replace", "kustomize-controller", "helm", "argocd-controller", "other"}).Draw(t, "manager"))
		for _, manifest := range []string{
			"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: quoted}}", namespace("shop"), namespace("frozen"),
			fluxsim.Deployment("shop", "locked", ""), fluxsim.Deployment("frozen", "web", ""), fluxsim.Deployment("default", "tainted", ""),
			fluxsim.Kustomization("default", "early", "early"),
		} {
			obj := object.Parse(manifest).Unstructured
			must.Succeed(c.t, awkward.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
			if err := awkward.Update(t.Context(), obj, fieldManager); err != nil && !apierrors.IsConflict(err) {
				t.Fatalf("writing %s back: %v", obj.GetName(), err)
			}
		}
	})
}
