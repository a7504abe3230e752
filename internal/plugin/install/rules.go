package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// checkRules dry-runs, for each rule, a write that it must refuse. A release is refused only for
// breaking another rule, so it is tried with what those rules have just refused.
func (c *Cluster) checkRules(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration, tools owners.Tools) []Result {
	var lock, poison, owner, protect Result
	var banned, owned string
	var probing sync.WaitGroup
	probing.Go(func() { lock = c.checkLock(ctx) })
	probing.Go(func() { poison, banned = c.checkPoison(ctx) })
	probing.Go(func() { owner, owned = c.checkOwner(ctx, tools) })
	probing.Go(func() { protect = c.checkProtect(ctx, config) })
	probing.Wait()

	var refusedObjects []string
	if banned != "" && poison.Code == guard.CodeImageBanned {
		refusedObjects = append(refusedObjects, workloadOf(banned))
	}
	if owned != "" && owner.Status == OK {
		refusedObjects = append(refusedObjects, fmt.Sprintf("apiVersion: v1\nkind: Namespace\nmetadata:\n  name: %s", owned))
	}
	return []Result{
		lock.named("lock rule"), poison.named("poison rule"), owner.named("owner rule"),
		c.checkRelease(ctx, config, refusedObjects).named("release rule"), protect.named("protect rule"),
	}
}

func (c *Cluster) checkLock(ctx context.Context) Result {
	lock := c.expectRefusal(ctx, "an unreadable lock", unreadableLock)
	if lock.Status != OK {
		return lock
	}
	if freeze := c.expectRefusal(ctx, "a malformed Freeze", malformed("Freeze", map[string]any{"namespaceSelector": map[string]any{}})); freeze.Status != OK {
		return freeze
	}
	lock.Detail += ", and so is a malformed Freeze"
	return lock
}

func (c *Cluster) checkProtect(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) Result {
	result := c.expectRefusal(ctx, "an unreadable protection", unreadableProtection)
	switch {
	case result.Status != OK:
	case registers(config, match.ProtectDataWebhook):
		result.Detail += "; protect-data is installed"
	default:
		result.Status, result.Detail, result.Remedy = Warning, result.Detail+"; protect-data is off, so Flux may delete data", "kubectl fluxguard install --protect-data"
	}
	return result
}

// ProtectsData reports whether the installation has Flux leave data behind.
func ProtectsData(ctx context.Context, clientset kubernetes.Interface) (bool, error) {
	config, err := clientset.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, manifests.Name, metav1.GetOptions{})
	if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	return registers(config, match.ProtectDataWebhook), nil
}

func (c *Cluster) expectRefusal(ctx context.Context, what string, send probe) Result {
	got, err := c.try(ctx, send)
	return judge(what, got, err)
}

func judge(what string, got reaction, err error) Result {
	switch {
	case apierrors.IsInternalError(err):
		return Result{Status: Failed, Detail: err.Error(), Remedy: inspectPods}
	case err != nil:
		return unknown(err)
	case got.refused:
		return Result{Status: OK, Detail: what + " is refused", Code: got.code}
	case got.warned:
		return Result{Status: Failed, Detail: what + " is admitted with a warning", Remedy: "take the webhook out of warn mode"}
	}
	return Result{Status: Failed, Detail: what + " is admitted", Remedy: "see that the rule is not off and the webhook is up: " + inspectPods}
}

// checkPoison also returns the banned image that it tried, if the list has one that it can try.
func (c *Cluster) checkPoison(ctx context.Context) (Result, string) {
	result := c.expectRefusal(ctx, "an invalid PoisonImage", malformed("PoisonImage", map[string]any{"image": "not an image"}))
	if result.Status != OK {
		return result, ""
	}
	entries, err := c.poisonEntries(ctx)
	if err != nil {
		return unknown(err), ""
	}
	var image string
	var active []*guard.Poison
	for _, entry := range entries {
		poison, err := guard.ParsePoison(&entry)
		if err == nil && poison.Active(time.Now()) {
			active = append(active, poison)
		}
		switch {
		case err == nil && !poison.Active(time.Now()):
		case !meta.IsStatusConditionTrue(entry.Status.Conditions, v1alpha1.ConditionEnforced):
			return Result{Status: Failed, Detail: "PoisonImage/" + entry.Name + " is not enforced", Remedy: "kubectl describe poisonimage " + entry.Name}, ""
		case err == nil && !poison.IsGlob() && entry.Spec.Semver == "" && entry.Spec.NamespaceSelector == nil:
			image = strings.Replace(entry.Spec.Image, "/*", "/"+probeName, 1)
		}
	}
	if image != "" {
		result = c.expectRefusal(ctx, "a Job that runs "+image, poisonWorkload(image))
	}
	if coarseness := match.NewPoisonFilter(active).Coarseness(); coarseness != "" && result.Status == OK {
		result.Status, result.Detail, result.Remedy = Warning, result.Detail+"; "+coarseness, "remove old entries, or replace many tags by a glob or a prefix"
	}
	return result, image
}

func (c *Cluster) poisonEntries(ctx context.Context) ([]v1alpha1.PoisonImage, error) {
	found, err := c.listOwn(ctx, "PoisonImage")
	if err != nil {
		return nil, err
	}
	var list v1alpha1.PoisonImageList
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(found.UnstructuredContent(), &list)
	return list.Items, err
}

// checkOwner also returns the Namespace that it tried. Writes to one that nobody owns never reach the webhook.
func (c *Cluster) checkOwner(ctx context.Context, tools owners.Tools) (Result, string) {
	var namespaces corev1.NamespaceList
	if err := c.client.List(ctx, &namespaces); err != nil {
		return unknown(err), ""
	}
	for _, namespace := range namespaces.Items {
		namespace.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Namespace"))
		marked := slices.ContainsFunc(tools.Claims(&namespace), func(claim owners.Claim) bool { return len(claim.Marks) > 0 })
		if marked && !guard.IsUnguarded(namespace.Name) && namespace.DeletionTimestamp == nil && !owners.IsShared(&namespace) {
			return c.expectRefusal(ctx, "a transfer of Namespace/"+namespace.Name+" to nobody", transferToNobody(namespace.Name)), namespace.Name
		}
	}
	return Result{Status: Warning, Detail: "not tried: no Namespace has an owner yet", Remedy: "run check again once Flux applies one"}, ""
}

func (c *Cluster) checkRelease(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration, refusedObjects []string) Result {
	if !registers(config, match.ReleaseWebhook) {
		return Result{Status: Warning, Detail: "it is not installed, so a refusal can leave a release half applied", Remedy: "install without the no-release-rule component"}
	}
	if len(refusedObjects) > 0 {
		// An admitted release proves nothing: the Namespace's owner may be gone.
		if got, err := c.try(ctx, release(strings.Join(refusedObjects, "\n---\n"))); err != nil || !got.isSilent() {
			return judge("a Helm release that breaks a rule", got, err)
		}
	}
	got, err := c.try(ctx, releaseSecret([]byte("unreadable")))
	if err == nil && got.warned {
		return Result{Status: Warning, Detail: "it answers, but there is nothing yet for it to refuse", Remedy: "run check again once an image is banned or a Namespace is owned"}
	}
	return judge("a Helm release", got, err)
}
