// Package verb has what the packages of the plugin's verbs share: the user's
// connection to a cluster, and the result that a verb returns for printing.
package verb

import (
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// DryRun is how much of a write is made.
type DryRun string

// The values of --dry-run.
const (
	// DryRunNone writes.
	DryRunNone DryRun = "none"
	// DryRunClient only works out the result.
	DryRunClient DryRun = "client"
	// DryRunServer also asks the API server.
	DryRunServer DryRun = "server"
)

// Cluster is a cluster, with the user's rights.
type Cluster struct {
	config.Config
	REST      *rest.Config
	Client    *kube.Client
	Clientset kubernetes.Interface
	Mapper    meta.RESTMapper
	Discovery discovery.CachedDiscoveryInterface
	// Namespace is that of --namespace, or of the kubeconfig's context.
	Namespace string
	DryRun    DryRun

	// Notify is told what a verb is waiting for.
	Notify func(format string, args ...any)
	// Slow is told what else takes long. It is nil if nobody would see that.
	Slow parallel.Slow
	// Progress returns a counter for an activity, or nil if nobody would see it.
	Progress func(activity string) func(done, total int)

	user     parallel.Memo[struct{}, string]
	managers parallel.Memo[struct{}, *survey.Survey]
	mayPause parallel.Memo[objmeta.ID, bool]
}

// Writes is false for a dry-run.
func (c *Cluster) Writes() bool { return c.DryRun == DryRunNone }

// Write makes an edit, or as much of it as DryRun allows, and returns the result.
func (c *Cluster) Write(ctx context.Context, obj *unstructured.Unstructured, edit kube.Edit) (*unstructured.Unstructured, error) {
	switch c.DryRun {
	case DryRunNone:
		return c.Client.Mutate(ctx, obj, edit)
	case DryRunServer:
		return c.Client.DryRun(ctx, obj, edit)
	}
	obj = obj.DeepCopy()
	if err := edit(obj); err != nil {
		return nil, err
	}
	return obj, nil
}

// OwnKinds returns a client for fluxguard's own kinds. Under any dry-run, its writes are server dry-runs.
func (c *Cluster) OwnKinds() (client.Client, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	return client.New(c.REST, client.Options{Scheme: scheme, Mapper: c.Mapper, DryRun: new(!c.Writes()), FieldOwner: v1alpha1.FieldManager})
}

// User returns the name that the API server knows the user by. It asks once for a command.
func (c *Cluster) User(ctx context.Context) (string, error) {
	return c.user.GetOrRetry(struct{}{}, func() (string, error) {
		review, err := c.Clientset.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if err != nil {
			return "", fmt.Errorf("asking who you are: %w", err)
		}
		return review.Status.UserInfo.Username, nil
	})
}

// Rediscover has every later lookup of a kind go by what the cluster serves now, and not by the discovery cache.
func (c *Cluster) Rediscover() { meta.MaybeResetRESTMapper(c.Mapper) }

// Kinds returns every kind that can be listed. gaps names the APIs that did not answer.
func (c *Cluster) Kinds() (kinds []kube.Kind, gaps []string, err error) {
	c.Rediscover() // a kind that the cache lacks would pass for clean
	kinds, unavailable, err := kube.ListableKinds(c.Discovery)
	for _, cause := range unavailable {
		gaps = append(gaps, cause.Error())
	}
	return kinds, gaps, err
}

// Holds returns a reconciler of holds that acts with the user's rights. activity labels its progress.
func (c *Cluster) Holds(activity string) *hold.Reconciler {
	return &hold.Reconciler{
		Client: c.Client, Tools: c.Tools, Now: time.Now, Progress: c.Progress(activity), Slow: c.Slow,
		MayPause: func(ctx context.Context, _ *guard.Lock, manager objmeta.ID) (bool, error) {
			return c.mayPause.GetOrRetry(manager, func() (bool, error) { return c.Client.MayPatch(ctx, manager) })
		},
		Surveyed: func(ctx context.Context, ref objmeta.Ref) (*flux.Manager, bool) {
			return survey.WithInventory(ctx, c.Client, c.Tools, ref)
		},
	}
}

// Managers lists the cluster's managers, once for a command.
func (c *Cluster) Managers(ctx context.Context) (*survey.Survey, error) {
	return c.managers.GetOrRetry(struct{}{}, func() (*survey.Survey, error) {
		return survey.Take(ctx, c.Client, c.Tools, survey.Options{Namespace: c.Namespace})
	})
}

// MayListEverywhere is false for a user who may list neither workloads nor Flux's objects in all namespaces.
func (c *Cluster) MayListEverywhere(ctx context.Context) bool {
	one := metav1.ListOptions{Limit: 1}
	// This list needs no discovery, and so does not wait for one that is under way.
	if _, err := c.Clientset.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, one); !apierrors.IsForbidden(err) {
		return true
	}
	kustomization, _ := flux.FindManagerKind(flux.Kustomization)
	resource, err := c.Client.Resource(kustomization.GroupKind, metav1.NamespaceAll)
	if err == nil {
		_, err = resource.List(ctx, one)
	}
	return !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err)
}

// IsBeingDeleted reports whether an object or its Namespace is seen to be. No rule then stops its deletion.
func (c *Cluster) IsBeingDeleted(ctx context.Context, obj *unstructured.Unstructured) bool {
	if obj.GetDeletionTimestamp() != nil || obj.GetNamespace() == "" {
		return obj.GetDeletionTimestamp() != nil
	}
	namespace, _ := c.Client.Get(ctx, objmeta.NamespaceID(obj.GetNamespace()))
	return namespace != nil && namespace.GetDeletionTimestamp() != nil
}

// Wake asks managers to reconcile. A failure is only a warning: their own intervals do the same, later.
func (c *Cluster) Wake(ctx context.Context, result *Result, managers ...objmeta.Ref) {
	for _, manager := range managers {
		if err := wake.Ask(ctx, c.Client, manager); err != nil {
			result.Warnf("could not ask %s to reconcile: %s", manager, Describe(err))
		}
	}
}

// WakeRefused wakes the managers that were refused because of an object.
func (c *Cluster) WakeRefused(ctx context.Context, result *Result, id objmeta.ID) {
	if managers, err := c.Managers(ctx); err == nil {
		c.Wake(ctx, result, wake.RefusedOver(managers.All(), id)...)
	}
}
