package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/distribution/reference"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// Status is the outcome of one check.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Warning needs attention.
	Warning Status = "warning"
	// Unknown could not be told, mostly for lack of a right.
	Unknown Status = "unknown"
	// Failed is something that fluxguard should do and does not.
	Failed Status = "failed"
)

// Result is what one check found.
type Result struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
	// Code is the code with which the webhook refused a dry-run, as it should.
	Code guard.Code `json:"reason,omitempty"`
}

func (r Result) named(check string) Result {
	r.Check = check
	return r
}

func ok(format string, args ...any) Result {
	return Result{Status: OK, Detail: fmt.Sprintf(format, args...)}
}

func unknown(err error) Result {
	return Result{Status: Unknown, Detail: err.Error(), Remedy: "run check as a cluster admin"}
}

const (
	// renewalOverdue is well past the 30 days before expiry at which cert-manager renews.
	renewalOverdue   = 14 * 24 * time.Hour
	inspectPods      = "kubectl -n " + manifests.Namespace + " describe pods"
	renewCertificate = "kubectl -n " + manifests.Namespace + " describe certificates; without cert-manager, run install or helm upgrade, or renew your own"
	watcherLogs      = "kubectl -n " + manifests.Namespace + " logs deploy/" + manifests.Watcher
)

// Report is the result of every check.
type Report struct {
	Items []Result `json:"items"`
	// Gaps names the APIs in which stale holds could not be looked for.
	Gaps []string `json:"gaps,omitempty"`
}

// Has reports whether any check has a status.
func (r *Report) Has(status Status) bool {
	return slices.ContainsFunc(r.Items, func(result Result) bool { return result.Status == status })
}

// Check examines the installation and the holds, with reads and dry-runs. With liftStaleHolds it also lifts those, and sets the marks that are missing.
func (c *Cluster) Check(ctx context.Context, liftStaleHolds bool) (*Report, error) {
	checkInstallation := parallel.Start(func() ([]Result, error) { return c.checkInstallation(ctx) })
	served, gaps, kindsErr := c.Kinds()
	results, err := checkInstallation()
	if err := cmp.Or(err, kindsErr); err != nil {
		return nil, err
	}
	reconciler := c.Holds("lifting holds")
	for _, result := range c.checkCopies(ctx, liftStaleHolds) {
		results = append(results, result.named("pins"))
	}
	for _, result := range checkHolds(ctx, reconciler, served, liftStaleHolds) {
		results = append(results, result.named("holds"))
	}
	for _, result := range checkMarks(ctx, reconciler, served, liftStaleHolds) {
		results = append(results, result.named("marks"))
	}
	return &Report{Items: results, Gaps: gaps}, nil
}

func (c *Cluster) checkInstallation(ctx context.Context) ([]Result, error) {
	ctx = c.Client.Snapshot(ctx)
	c.readAhead(ctx)
	checkFlux := parallel.Start(func() (Result, error) { return c.CheckFlux(ctx), nil })
	var config admissionv1.ValidatingWebhookConfiguration
	if err := c.client.Get(ctx, client.ObjectKey{Name: manifests.Name}, &config); absent(err) {
		return []Result{notInstalled()}, nil
	} else if err != nil {
		return nil, err
	}
	rules := c.checkRules(ctx, &config, c.Tools)
	fluxResult, _ := checkFlux()
	return slices.Concat([]Result{checkWebhooks(&config).named("webhooks")}, rules, []Result{
		c.checkReplicas(ctx).named("replicas"),
		c.checkCertificate(ctx, &config, time.Now()).named("certificate"),
		c.checkVersion(ctx, version.String()).named("version"),
		fluxResult.named("flux"),
	}, c.checkNetwork(ctx), c.checkHandOver(ctx), c.checkWatcher(ctx)), nil
}

// checkWatcher has no result if the component is not installed.
func (c *Cluster) checkWatcher(ctx context.Context) []Result {
	result := ok("it runs, and has made a pass")
	switch deployment, err := c.deployment(ctx, manifests.Watcher); {
	case absent(err):
		return nil
	case err != nil:
		result = unknown(err)
	case deployment.Status.AvailableReplicas == 0:
		// No failure: scripts take that to mean that a rule is not enforced.
		result = Result{Status: Warning, Detail: "it is not ready, so drift goes unreported", Remedy: watcherLogs}
	}
	return []Result{result.named("drift watcher")}
}

// checkWebhooks checks that every webhook is registered. No dry-run can reach some of them without a lock to break.
func checkWebhooks(config *admissionv1.ValidatingWebhookConfiguration) Result {
	var missing []string
	for _, webhook := range match.Configuration().Webhooks {
		// The release rule and the protect rule tell of these.
		isOff := webhook.Name == match.ReleaseWebhook || strings.HasPrefix(webhook.Name, "protect-data") && !registers(config, match.ProtectDataWebhook)
		if !isOff && !registers(config, webhook.Name) {
			missing = append(missing, webhook.Name)
		}
	}
	if len(missing) > 0 {
		return Result{Status: Failed, Detail: "not registered: " + strings.Join(missing, ", "), Remedy: "apply the manifests of this version, or run kubectl fluxguard install"}
	}
	return ok("%d are registered", len(config.Webhooks))
}

func registers(config *admissionv1.ValidatingWebhookConfiguration, name string) bool {
	return slices.ContainsFunc(config.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name == name })
}

func (c *Cluster) checkReplicas(ctx context.Context) Result {
	deployment, err := c.deployment(ctx, manifests.Name)
	if err != nil {
		return unknown(err)
	}
	available, wanted := deployment.Status.AvailableReplicas, *deployment.Spec.Replicas
	result := ok("%d of %d are available", available, wanted)
	if available < max(wanted, 1) {
		result.Status, result.Remedy = Warning, inspectPods
	}
	return result
}

// WebhookImage returns the image that the Deployment runs, and its tag if it has one.
func (c *Cluster) WebhookImage(ctx context.Context) (image, tag string, err error) {
	deployment, err := c.deployment(ctx, manifests.Name)
	if err != nil {
		return "", "", err
	}
	image = deployment.Spec.Template.Spec.Containers[0].Image
	parsed, _ := reference.Parse(image)
	if tagged, found := parsed.(reference.Tagged); found {
		tag = tagged.Tag()
	}
	return image, tag, nil
}

func (c *Cluster) checkVersion(ctx context.Context, pluginVersion string) Result {
	image, tag, err := c.WebhookImage(ctx)
	if err != nil {
		return unknown(err)
	}
	return skew(pluginVersion, image, tag)
}

// skew compares the versions of the plugin and the webhook. They share their rules, so they may differ only by patch releases.
func skew(pluginVersion, image, tag string) Result {
	plugin, pluginErr := semver.NewVersion(pluginVersion)
	webhook, webhookErr := semver.NewVersion(tag)
	both := fmt.Sprintf("the plugin is %s and the webhook %s", pluginVersion, tag)
	switch {
	case pluginErr != nil || webhookErr != nil:
		return Result{Status: Warning, Detail: "cannot tell the version of " + image, Remedy: "run an image that is tagged with its version"}
	case plugin.Major() == webhook.Major() && plugin.Minor() == webhook.Minor():
		return ok("%s", both)
	case plugin.LessThan(webhook):
		return Result{Status: Warning, Detail: both, Remedy: "kubectl krew upgrade fluxguard"}
	}
	return Result{Status: Warning, Detail: both, Remedy: "upgrade the webhook, in Git or with kubectl fluxguard install"}
}
