// Package fluxsim stands in for kustomize-controller in tests. It sends the requests that the
// controller sends, through the same library and under the same user and field manager, but only
// when a test says so. It fetches no source and checks neither dependencies nor health.
package fluxsim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	ssautils "github.com/fluxcd/pkg/ssa/utils"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The identity of kustomize-controller in a default install of Flux.
const (
	User         = "system:serviceaccount:flux-system:kustomize-controller"
	FieldManager = "kustomize-controller"
)

// Controller reconciles Kustomizations on demand.
type Controller struct {
	// DefaultServiceAccount is the controller's flag of that name.
	DefaultServiceAccount string

	admin  *rest.Config
	client client.Client
}

// New returns a controller for the cluster. admin must be allowed to impersonate, and User must be
// a cluster admin, as it is in the sandbox.
func New(admin *rest.Config) (*Controller, error) {
	c, err := client.New(impersonate(admin, User), client.Options{})
	if err != nil {
		return nil, err
	}
	return &Controller{admin: admin, client: client.WithFieldOwner(c, FieldManager)}, nil
}

// Kustomization returns the YAML of a Kustomization that prunes, on the GitRepository named source
// in its own namespace. It ends inside spec, so a test can append fields such as "  force: true\n".
func Kustomization(namespace, name, source string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  namespace: %s
  name: %s
spec:
  interval: 10m
  prune: true
  sourceRef: {kind: GitRepository, name: %s}
`, namespace, name, source)
}

// Revision returns the revision under which Reconcile applies some manifests.
func Revision(manifests string) string {
	return fmt.Sprintf("main@sha256:%x", sha256.Sum256([]byte(manifests)))
}

// Reconcile runs one reconciliation of the Kustomization, with manifests as the result of its build.
// The error is the one that its Ready condition then quotes. A suspended Kustomization is left
// alone, and one that is being deleted is finalized.
func (c *Controller) Reconcile(ctx context.Context, namespace, name, manifests string) error {
	k, err := c.get(ctx, namespace, name)
	if err != nil {
		return err
	}
	if k.DeletionTimestamp != nil {
		return c.finalize(ctx, k)
	}
	if err := c.addFinalizer(ctx, k); err != nil || k.Spec.Suspend {
		return err
	}
	if err := c.markProgressing(ctx, k); err != nil {
		return err
	}

	revision := Revision(manifests)
	k.Status.LastAttemptedRevision = revision
	k.Status.LastHandledReconcileAt = k.Annotations[requestedAt]
	reason, err := c.sync(ctx, k, manifests)
	if err != nil {
		k.markFailed(reason, err)
	} else {
		k.markReady(revision)
	}
	k.record(revision)
	return errors.Join(err, c.writeStatus(ctx, k))
}

// Begin does only the first step of a reconciliation: Ready turns Unknown, which wipes the last error.
func (c *Controller) Begin(ctx context.Context, namespace, name string) error {
	k, err := c.get(ctx, namespace, name)
	if err != nil {
		return err
	}
	return c.markProgressing(ctx, k)
}

// sync applies and prunes, and updates k's inventory. With an error it returns the condition's reason.
func (c *Controller) sync(ctx context.Context, k *kustomization, manifests string) (string, error) {
	desired, err := ssautils.ReadObjects(strings.NewReader(manifests))
	if err != nil {
		return "BuildFailed", err
	}
	manager, err := c.resourceManager(k)
	if err != nil {
		return "ReconciliationFailed", err
	}
	applied, err := apply(ctx, manager, k, desired)
	if err != nil {
		return "ReconciliationFailed", err
	}
	stale := k.Status.Inventory.without(applied)
	k.Status.Inventory = &inventory{Entries: applied}
	if !k.Spec.Prune {
		return "", nil
	}
	survivors, err := prune(ctx, manager, k, stale)
	k.Status.Inventory.Entries = append(k.Status.Inventory.Entries, survivors...)
	return "PruneFailed", err
}

func (c *Controller) finalize(ctx context.Context, k *kustomization) error {
	if k.prunesOnDeletion() {
		manager, err := c.resourceManager(k)
		if err != nil {
			return err
		}
		if _, err := prune(ctx, manager, k, k.Status.Inventory.Entries); err != nil {
			return err
		}
	}
	return c.removeFinalizer(ctx, k)
}

func (c *Controller) markProgressing(ctx context.Context, k *kustomization) error {
	k.setCondition(ready, metav1.ConditionUnknown, "Progressing", "Reconciliation in progress")
	k.setCondition(reconciling, metav1.ConditionTrue, "Progressing", "Detecting drift")
	return c.writeStatus(ctx, k)
}

// resourceManager writes as the Kustomization's service account, or else as the controller.
func (c *Controller) resourceManager(k *kustomization) (*ssa.ResourceManager, error) {
	user := User
	if account := cmp.Or(k.Spec.ServiceAccountName, c.DefaultServiceAccount); account != "" {
		user = "system:serviceaccount:" + k.Namespace + ":" + account
	}
	writer, err := client.New(impersonate(c.admin, user), client.Options{Mapper: c.client.RESTMapper()})
	if err != nil {
		return nil, err
	}
	return newResourceManager(writer), nil
}

func impersonate(admin *rest.Config, user string) *rest.Config {
	config := rest.CopyConfig(admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: user}
	config.UserAgent = FieldManager
	return config
}
