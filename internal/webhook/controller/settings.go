package controller

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// recordSettings adds to the history which guards are off, unless its last such entry says the same.
// It goes by what this process runs with, so it sees a change by install, in Git or by hand alike.
func (l *leader) recordSettings(ctx context.Context, _ all) (time.Time, error) {
	configuration, err := l.readConfiguration(ctx)
	if configuration == nil {
		return time.Time{}, err
	}
	settings := l.Settings
	settings.SeesReleases = slices.ContainsFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name == match.ReleaseWebhook })
	summary := settings.String()
	if summary == l.recordedSettings {
		return time.Time{}, nil
	}

	id := objmeta.ID{Group: "apps", Kind: "Deployment", Namespace: match.Namespace, Name: match.Name}
	deployment, err := l.Client.Get(ctx, id)
	if deployment == nil {
		return time.Time{}, err
	}
	earlier, err := history.Store{Client: l.Client}.Read(ctx, history.Filter{Object: id})
	if err != nil {
		return time.Time{}, err
	}
	last, lastAt := config.DefaultSettings().String(), time.Time{}
	for _, fact := range earlier {
		if fact.Action == v1alpha1.Configured {
			last, lastAt = fact.Detail, fact.Time.Time
		}
	}
	if summary != last {
		l.Recorder.Happened(history.OfSettings(deployment, summary, lastAt, l.Config.Tools))
	}
	l.recordedSettings = summary
	return time.Time{}, nil
}
