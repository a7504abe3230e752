package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// oldestKubernetes is the first release in which match conditions and ValidatingAdmissionPolicy are stable.
const oldestKubernetes = "1.30"

const (
	certManagerGroup = "cert-manager.io"
	askAnAdmin       = "install as a cluster admin, or hand one the output of --export"
)

// Preflight returns the first reason why installing the objects would fail. It writes nothing.
func (c *Cluster) Preflight(ctx context.Context, objects []*unstructured.Unstructured) error {
	server, err := c.Clientset.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return err
	}
	if err := supported(server.GitVersion); err != nil {
		return err
	}
	parallel.InOrder(c.Client.InFlight(), objects, func(object *unstructured.Unstructured, awaitTurn func()) {
		refusal := c.mayApply(ctx, object)
		awaitTurn()
		err = cmp.Or(err, refusal)
	})
	if err != nil {
		return err
	}
	if err := c.checkNamespaces(ctx, objects); err != nil {
		return err
	}
	return c.checkCertificateSource(ctx, objects)
}

// ResourcesOf returns the resources of some kinds. It guesses for a kind that mapper does not know, or if that is nil, and names those.
func ResourcesOf(tracked []schema.GroupKind, mapper meta.RESTMapper) (resources []schema.GroupResource, guessed []string) {
	for _, kind := range tracked {
		if kinds.Of(kind).Tracked {
			continue
		}
		if mapper != nil {
			if mapping, err := mapper.RESTMapping(kind); err == nil {
				resources = append(resources, mapping.Resource.GroupResource())
				continue
			}
		}
		guess, _ := meta.UnsafeGuessKindToResource(kind.WithVersion(""))
		resources, guessed = append(resources, guess.GroupResource()), append(guessed, fmt.Sprintf("%s is taken to be served as %s", kind, guess.Resource))
	}
	return resources, guessed
}

func (c *Cluster) checkNamespaces(ctx context.Context, objects []*unstructured.Unstructured) error {
	seen := map[string]bool{"": true}
	for _, object := range objects {
		name := object.GetNamespace()
		if seen[name] {
			continue
		}
		seen[name] = true
		var namespace corev1.Namespace
		switch err := c.client.Get(ctx, client.ObjectKey{Name: name}, &namespace); {
		case apierrors.IsNotFound(err) && name != manifests.Namespace:
			return fmt.Errorf("namespace %s does not exist, and %s belongs in it", name, Describe(object))
		case client.IgnoreNotFound(err) != nil:
			return err
		case namespace.DeletionTimestamp != nil:
			return fmt.Errorf("namespace %s is still being deleted: try again when it is gone", name)
		}
	}
	return nil
}

func (c *Cluster) checkCertificateSource(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		if object.GroupVersionKind().Group == certManagerGroup {
			return c.certManagerAnswers(ctx, object)
		}
		if object.GetKind() == "Secret" {
			return nil
		}
	}
	err := c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.TLSSecret}, &corev1.Secret{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("--ca-bundle needs your certificate in the Secret %s/%s, which does not exist", manifests.Namespace, manifests.TLSSecret)
	}
	return err
}

func supported(gitVersion string) error {
	server, err := version.ParseGeneric(gitVersion)
	if err != nil {
		return fmt.Errorf("reading the version of Kubernetes: %w", err)
	}
	if server.LessThan(version.MustParseGeneric(oldestKubernetes)) {
		return fmt.Errorf("the cluster runs Kubernetes %s, and fluxguard needs %s or later", gitVersion, oldestKubernetes)
	}
	return nil
}

// mayApply returns why the user cannot apply an object, or nil. It asks the authorizer,
// because nothing can be dry-run in a namespace that is yet to be created.
func (c *Cluster) mayApply(ctx context.Context, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	mapping, err := c.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	switch {
	case meta.IsNoMatchError(err) && kind.Group == certManagerGroup:
		return errors.New("cert-manager is not installed: install it first, or pass --cert-manager=false")
	case meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster does not serve %s of %s: install its CRD, or leave out the component that needs it", kind.Kind, kind.GroupVersion())
	case err != nil:
		return err
	}
	for _, verb := range []string{"create", "patch"} {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: verb, Group: kind.Group, Resource: mapping.Resource.Resource, Namespace: object.GetNamespace(), Name: object.GetName(),
			},
		}}
		if err := c.client.Create(ctx, review); err != nil {
			return err
		}
		if !review.Status.Allowed {
			return fmt.Errorf("you may not %s %s: %s", verb, Describe(object), askAnAdmin)
		}
	}
	if object.GetNamespace() != "" || strings.HasSuffix(kind.Kind, "Binding") {
		return nil
	}
	// A dry-run also shows a role that grants more than the user has, and the cluster's own policies.
	err = c.apply(ctx, object, client.DryRunAll)
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "attempting to grant") { // it goes on for a page
		return fmt.Errorf("you may not grant the rights in %s: %s", Describe(object), askAnAdmin)
	}
	return err
}

// certManagerAnswers finds a cert-manager whose CRDs exist but whose own webhook is down.
func (c *Cluster) certManagerAnswers(ctx context.Context, object *unstructured.Unstructured) error {
	trial := object.DeepCopy()
	trial.SetNamespace(metav1.NamespaceDefault)
	if err := c.client.Create(ctx, trial, client.DryRunAll); apierrors.IsInternalError(err) {
		return fmt.Errorf("cert-manager is not ready: %w", err)
	}
	return nil
}
