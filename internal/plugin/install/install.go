// Package install puts fluxguard into a cluster, checks it there, and takes it out again. Each step
// can be repeated, so an interrupted run is finished by running it again.
package install

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/manifests"
)

const (
	// fieldManager differs from the webhook's, so that an upgrade leaves its poison filter alone.
	fieldManager  = "fluxguard-install"
	webhookKind   = "ValidatingWebhookConfiguration"
	fluxNamespace = "flux-system"
	pollInterval  = 250 * time.Millisecond
)

// Cluster is a cluster to install in.
type Cluster struct {
	*verb.Cluster
	client client.Client
}

// Connect makes no request yet. The result goes by kubectl's discovery cache, and so is only for looking at an installation.
func Connect(cluster *verb.Cluster) (*Cluster, error) {
	c, err := client.New(cluster.REST, client.Options{Mapper: cluster.Mapper})
	return &Cluster{Cluster: cluster, client: c}, err
}

// ConnectToChange is [Connect] for an install or an uninstall, during which kinds come and go.
func ConnectToChange(cluster *verb.Cluster) (*Cluster, error) {
	c, err := client.New(cluster.REST, client.Options{})
	return &Cluster{Cluster: cluster, client: c}, err
}

// Change is something done to an object, such as "Service/fluxguard-system/fluxguard" "applied".
type Change struct {
	Object, Action string
}

// Install applies the objects and removes those of components that are no longer wanted. The webhook
// is registered only once its Pods are ready, so a Deployment that cannot start blocks nobody's writes.
// It returns when the API server gets answers from the webhook, and the drift watcher, if any, has made a pass.
func (c *Cluster) Install(ctx context.Context, objects []*unstructured.Unstructured, progress func(Change)) error {
	if err := c.trustNextIssuer(ctx, objects); err != nil {
		return fmt.Errorf("preparing the certificate: %w; run install again to finish", err)
	}
	for _, object := range objects {
		if isWebhookPolicy(object) {
			continue
		}
		if object.GetKind() == webhookKind {
			if err := c.awaitRollout(ctx, manifests.Name, progress); err != nil {
				return fmt.Errorf("the webhook did not become ready: %w; see why with `kubectl -n %s describe pods`, then run install again", err, manifests.Namespace)
			}
		}
		if err := c.apply(ctx, object); err != nil {
			return fmt.Errorf("%w; run install again to finish", err)
		}
		progress(Change{Describe(object), "applied"})
	}
	if err := c.pruneComponents(ctx, objects, progress); err != nil {
		return err
	}
	policy := slices.IndexFunc(objects, isWebhookPolicy)
	if policy >= 0 { // The present policy may be what keeps the API server out.
		if err := c.liftWrongPolicy(ctx, objects[policy]); err != nil {
			return err
		}
	}
	if err := await(ctx, c.answers); err != nil {
		return fmt.Errorf("the webhook is registered, but the API server gets no answer from it: %w; "+
			"open port 9443 (19443 with --host-network) from the control plane to the Pods, or run `kubectl fluxguard uninstall`", err)
	}
	if policy >= 0 { // It comes after the first answer, so that a failure is known to be its fault.
		if err := c.tryPolicy(ctx, objects[policy]); err != nil {
			return err
		}
		progress(Change{Describe(objects[policy]), "applied"})
	}
	if !slices.ContainsFunc(objects, func(object *unstructured.Unstructured) bool { return object.GetName() == manifests.Watcher }) {
		return nil
	}
	// It comes last, so that a watcher which cannot start does not keep the rules out.
	if err := c.awaitRollout(ctx, manifests.Watcher, progress); err != nil {
		return fmt.Errorf("the webhook is installed, but the drift watcher did not become ready: %w; see why with `%s`", err, watcherLogs)
	}
	return nil
}

func (c *Cluster) awaitRollout(ctx context.Context, name string, progress func(Change)) error {
	progress(Change{"Deployment/" + manifests.Namespace + "/" + name, "is starting"})
	return await(ctx, func(ctx context.Context) error { return c.rolledOut(ctx, name) })
}

func (c *Cluster) apply(ctx context.Context, object *unstructured.Unstructured, opts ...client.ApplyOption) error {
	opts = append(opts, client.FieldOwner(fieldManager), client.ForceOwnership)
	if err := c.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), opts...); err != nil {
		return fmt.Errorf("applying %s: %w", Describe(object), err)
	}
	return nil
}

// pruneComponents deletes what an earlier install applied and this one does not.
func (c *Cluster) pruneComponents(ctx context.Context, wanted []*unstructured.Unstructured, progress func(Change)) error {
	known, err := everyObject()
	if err != nil {
		return err
	}
	present, err := c.present(ctx, slices.DeleteFunc(known, func(o *unstructured.Unstructured) bool { return contains(wanted, o) }))
	if err != nil {
		return err
	}
	for _, object := range present {
		if isAppliedByPlugin(object) {
			if err := c.delete(ctx, object); err != nil {
				return err
			}
			progress(Change{Describe(object), "deleted"})
		}
	}
	return nil
}

func (c *Cluster) deployment(ctx context.Context, name string) (*appsv1.Deployment, error) {
	var deployment appsv1.Deployment
	err := c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: name}, &deployment)
	return &deployment, err
}

// rolledOut returns nil once a Deployment is available and has no Pod of an older version. The new configuration may call a route that such a Pod lacks.
func (c *Cluster) rolledOut(ctx context.Context, name string) error {
	d, err := c.deployment(ctx, name)
	if err != nil {
		return err
	}
	if s := d.Status; s.ObservedGeneration < d.Generation || s.UpdatedReplicas < s.Replicas || s.AvailableReplicas == 0 {
		return fmt.Errorf("of %d Pods, %d are up to date and %d available", s.Replicas, s.UpdatedReplicas, s.AvailableReplicas)
	}
	// The status leaves out a Pod that is stopping, and the API server still calls that over an open connection.
	var pods corev1.PodList
	if err := c.client.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabels(d.Spec.Selector.MatchLabels)); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		// Past its deadline, a Pod is on a node that is gone.
		if deadline := pod.DeletionTimestamp; deadline != nil && deadline.After(time.Now()) {
			return fmt.Errorf("the Pod %s is still stopping", pod.Name)
		}
	}
	return nil
}

// await repeats check until it returns nil. When ctx ends it returns the last reason why not.
func await(ctx context.Context, check func(context.Context) error) (reason error) {
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) { // Its error only says that ctx has ended.
		if err := check(ctx); err == nil || reason == nil || ctx.Err() == nil {
			reason = err
		}
		return reason == nil, nil
	})
	return reason
}
