package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	applyv1 "k8s.io/client-go/applyconfigurations/admissionregistration/v1"
	applymetav1 "k8s.io/client-go/applyconfigurations/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// filterPace has the filter loop rest while a long list comes or goes. After each write of the filter, the API server
// compiles all our match conditions anew, which would otherwise take more of its time than the list does.
type filterPace struct {
	entries   int
	restUntil time.Time
}

// longList is the number of entries from which they count as a list.
const longList = 10

func (p *filterPace) passed(entries int) {
	if change := entries - p.entries; max(change, -change) >= longList {
		p.restUntil = time.Now().Add(3 * time.Second)
	}
	p.entries = entries
}

// hasSingleBan reports whether an entry that is not part of a list waits to be enforced.
func hasSingleBan(entries []*state.PoisonEntry) bool {
	waiting := map[string]int{}
	for _, entry := range entries {
		if entry.Reported == "" {
			waiting[entry.Batch]++
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(waiting)), func(count int) bool { return count < longList })
}

// reconcileFilters keeps our match conditions in step with the poison list and
// the configuration, and only then reports the entries as enforced.
func (l *leader) reconcileFilters(ctx context.Context, _ all) (time.Time, error) {
	now, entries := time.Now(), l.State.PoisonEntries()
	if now.Before(l.pace.restUntil) && !hasSingleBan(entries) {
		return l.pace.restUntil, nil
	}
	defer l.pace.passed(len(entries))
	var active []*guard.Poison
	var expiries []time.Time
	for _, entry := range entries {
		if entry.Poison == nil || !entry.Poison.Active(now) {
			continue
		}
		active = append(active, entry.Poison)
		if !entry.Poison.Expires.IsZero() {
			expiries = append(expiries, entry.Poison.Expires)
		}
	}
	var nextExpiry time.Time
	if len(expiries) > 0 {
		nextExpiry = slices.MinFunc(expiries, time.Time.Compare)
	}
	filter := match.NewPoisonFilter(active)
	current, err := l.readConfiguration(ctx)
	if err != nil {
		return nextExpiry, fmt.Errorf("reading the webhook configuration: %w", err)
	}
	additions := match.PoisonAdditions(filter, l.Config.ImageKinds, hasEntry(current, match.PoisonPodsWebhook))
	additions[match.OwnerOpenWebhook] = match.Addition{Filter: match.ToolFilter(l.Config.ExtraTools)}
	additions[match.NewNamespaceWebhook] = match.Addition{Filter: match.NamespaceFilter(l.State.Freezes())}
	if err := l.writeAdditions(ctx, current, additions); err != nil {
		return nextExpiry, fmt.Errorf("writing the match conditions: %w", err)
	}
	var unreported []poisonStatus
	alike := map[string]int{}
	for _, entry := range entries {
		if status := l.statusOf(entry, hasEntry(current, match.PoisonWebhook), now); status.reason != entry.Reported {
			unreported = append(unreported, status)
			alike[status.batch]++
		}
	}
	l.coarseness.Store(new(filter.Coarseness()))
	// The queue is a stack, and the entries of a long list go in first. So a single ban waits for no list.
	slices.SortFunc(unreported, func(a, b poisonStatus) int { return alike[b.batch] - alike[a.batch] })
	for _, status := range unreported {
		l.statuses.queue.Add(status)
	}
	return nextExpiry, nil
}

func (l *leader) configurations() dynamic.ResourceInterface {
	return l.Client.Dynamic.Resource(admissionv1.SchemeGroupVersion.WithResource("validatingwebhookconfigurations"))
}

// readConfiguration returns nil if the webhook is not registered.
func (l *leader) readConfiguration(ctx context.Context) (*admissionv1.ValidatingWebhookConfiguration, error) {
	obj, err := l.configurations().Get(ctx, match.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	var configuration admissionv1.ValidatingWebhookConfiguration
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &configuration)
	}
	if err != nil {
		return nil, err
	}
	return &configuration, nil
}

func hasEntry(configuration *admissionv1.ValidatingWebhookConfiguration, name string) bool {
	return configuration != nil && slices.ContainsFunc(configuration.Webhooks, func(entry admissionv1.ValidatingWebhook) bool { return entry.Name == name })
}

// writeAdditions applies under our own field manager, so applying the manifests again leaves the additions be. current may be nil.
func (l *leader) writeAdditions(ctx context.Context, current *admissionv1.ValidatingWebhookConfiguration, additions map[string]match.Addition) error {
	if current == nil {
		return nil
	}
	wanted := applyv1.ValidatingWebhookConfiguration(match.Name).WithResourceVersion(current.ResourceVersion)
	var stale bool
	for _, webhook := range current.Webhooks {
		addition, filtered := additions[webhook.Name]
		if !filtered {
			continue
		}
		stale = stale || !addition.IsIn(webhook)
		wanted.WithWebhooks(entryWith(webhook.Name, addition))
	}
	if !stale {
		return nil
	}
	patch, err := json.Marshal(wanted)
	if err == nil {
		_, err = l.configurations().Patch(ctx, match.Name, types.ApplyPatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, Force: new(true)})
	}
	return err
}

// entryWith returns an entry of the configuration that has nothing but an addition.
func entryWith(name string, addition match.Addition) *applyv1.ValidatingWebhookApplyConfiguration {
	entry := applyv1.ValidatingWebhook().WithName(name).
		WithMatchConditions(applyv1.MatchCondition().WithName(match.FilterCondition).WithExpression(addition.Filter))
	for _, rule := range addition.Rules {
		entry.WithRules(applyv1.RuleWithOperations().
			WithOperations(rule.Operations...).WithAPIGroups(rule.APIGroups...).WithAPIVersions(rule.APIVersions...).WithResources(rule.Resources...))
	}
	if selector := addition.ObjectSelector; selector != nil {
		entry.WithObjectSelector(applymetav1.LabelSelector().WithMatchLabels(selector.MatchLabels))
		for _, term := range selector.MatchExpressions {
			entry.ObjectSelector.WithMatchExpressions(applymetav1.LabelSelectorRequirement().WithKey(term.Key).WithOperator(term.Operator).WithValues(term.Values...))
		}
	}
	return entry
}
