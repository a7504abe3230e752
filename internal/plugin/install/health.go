package install

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/manifests"
)

// Health is the quick part of [Cluster.Check]. What the user may not see is Unknown.
func (c *Cluster) Health(ctx context.Context) []Result {
	var config admissionv1.ValidatingWebhookConfiguration
	var webhooks Result
	switch err := c.client.Get(ctx, client.ObjectKey{Name: manifests.Name}, &config); {
	case absent(err):
		return []Result{notInstalled()}
	case err != nil:
		webhooks = unknown(err)
	default:
		webhooks = checkWebhooks(&config)
	}
	return []Result{
		webhooks.named("webhooks"), c.checkAnswer(ctx).named("answer"), c.checkReplicas(ctx).named("replicas"), c.checkModes(ctx, &config).named("modes"),
	}
}

func notInstalled() Result {
	return Result{Check: "webhooks", Status: Failed, Detail: "none is registered, so nothing is enforced", Remedy: "kubectl fluxguard install"}
}

// checkAnswer takes a warning for an answer too: that is the business of checkModes.
func (c *Cluster) checkAnswer(ctx context.Context) Result {
	got, err := c.try(ctx, unreadableLock)
	if apierrors.IsForbidden(err) { // On-call may not write in the namespace default, but may lock that Namespace.
		got, err = c.try(ctx, unreadableNamespaceLock)
	}
	if err == nil && !got.isSilent() {
		return ok("the webhook answers")
	}
	result := judge("an unreadable lock", got, err)
	if result.Status == Failed && err != nil {
		result.Detail = "the webhook does not answer, so writes to what it guards fail"
	}
	return result
}

// checkModes takes a configuration that is empty if it could not be read.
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
