package install

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/manifests"
)

// Health is the quick part of [Cluster.Check].
type Health struct {
	// Results has Unknown for what the user may not see.
	Results []Result
	// AdmitsLocked is true if it is known that a change to a locked object passes.
	AdmitsLocked bool
}

// Health makes a few reads, and one dry-run.
func (c *Cluster) Health(ctx context.Context) Health {
	ctx = c.Client.Snapshot(ctx)
	c.readAhead(ctx)
	var config admissionv1.ValidatingWebhookConfiguration
	var webhooks Result
	switch err := c.client.Get(ctx, client.ObjectKey{Name: manifests.Name}, &config); {
	case absent(err):
		return Health{Results: []Result{notInstalled()}, AdmitsLocked: true}
	case err != nil:
		webhooks = unknown(err)
	default:
		webhooks = checkWebhooks(&config)
	}
	answer, admitsLocked := c.checkAnswer(ctx)
	results := []Result{webhooks.named("webhooks"), answer.named("answer"), c.checkReplicas(ctx).named("replicas")}
	// The flags of a webhook that does not answer enforce nothing.
	if modes := c.checkModes(ctx, &config); modes.Status != OK || answer.Status == OK && webhooks.Status == OK && !admitsLocked {
		results = append(results, modes.named("modes"))
	}
	return Health{Results: slices.Concat(results, c.checkExpiry(ctx, &config), c.checkWatcher(ctx)), AdmitsLocked: admitsLocked}
}

// readAhead starts the reads that several checks make. The snapshot of ctx keeps the answers, and each check judges its own.
func (c *Cluster) readAhead(ctx context.Context) {
	for _, name := range []string{manifests.Name, manifests.Watcher} {
		go func() { _, _ = c.deployment(ctx, name) }()
	}
	go func() {
		_ = c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.TLSSecret}, &corev1.Secret{})
	}()
}

// checkExpiry has a result only for a certificate that expires soon. Few may read its Secret, and then only its CAs are looked at.
func (c *Cluster) checkExpiry(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) []Result {
	var secret corev1.Secret
	_ = c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.TLSSecret}, &secret)
	chain, _ := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if result := judgeExpiry(chain, config, time.Now()); result.Status != OK {
		return []Result{result.named("certificate")}
	}
	return nil
}

func notInstalled() Result {
	return Result{Check: "webhooks", Status: Failed, Detail: "none is registered, so nothing is enforced", Remedy: "kubectl fluxguard install"}
}

// checkAnswer finds out with a dry-run whether the webhook answers. A warning counts as an answer, and checkModes reports that mode.
func (c *Cluster) checkAnswer(ctx context.Context) (result Result, admitsLocked bool) {
	got, err := c.try(ctx, unreadableLock)
	if apierrors.IsForbidden(err) { // On-call may not write in the namespace default, but may lock that Namespace.
		got, err = c.try(ctx, patchNamespace(metav1.NamespaceDefault, "labels", v1alpha1.LockedLabel, probeName))
	}
	if err == nil && !got.isSilent() {
		return ok("the webhook answers"), !got.refused
	}
	result = judge("an unreadable lock", got, err)
	if result.Status == Failed && err != nil {
		result.Detail = "the webhook does not answer, so writes to what it guards fail"
	}
	return result, err == nil
}

// checkModes warns of each rule that is not enforced. config is empty if it could not be read.
func (c *Cluster) checkModes(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration) Result {
	deployment, err := c.deployment(ctx, manifests.Name)
	if err != nil {
		return unknown(err)
	}
	settings := settingsOf(deployment)
	if len(config.Webhooks) > 0 {
		settings.SeesReleases = registers(config, match.ReleaseWebhook)
		settings.ProtectData = settings.ProtectData && registers(config, match.ProtectDataWebhook)
	}
	if len(settings.Off()) > 0 {
		return Result{Status: Warning, Detail: settings.String()}
	}
	return ok("%s", settings)
}
