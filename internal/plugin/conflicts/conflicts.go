// Package conflicts finds the objects that two managers claim, once or pass after pass.
package conflicts

import (
	"context"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
)

// Options say where to look.
type Options struct {
	// Namespace is the one to check. Empty means the whole cluster.
	Namespace string
	// Orphans also finds the objects whose owner is gone or has dropped them.
	Orphans bool
}

// Report is what one pass has found, worst first.
type Report struct {
	Items []survey.Finding `json:"items"`
	// Gaps says what could not be read or judged.
	Gaps []string `json:"gaps,omitempty"`
}

// Find reads every kind once.
func Find(ctx context.Context, c *verb.Cluster, options Options) (*Report, error) {
	served, gaps, err := c.Kinds()
	if err != nil {
		return nil, err
	}
	managers, err := surveyManagers(ctx, c, options.Namespace)
	if err != nil {
		return nil, err
	}
	findings, err := managers.Conflicts(ctx, survey.Scan{Kinds: served, Namespace: options.Namespace, Orphans: options.Orphans, Progress: c.Progress("reading kinds")})
	if err != nil {
		return nil, err
	}
	return &Report{Items: findings, Gaps: append(managers.Gaps(), gaps...)}, nil
}

func surveyManagers(ctx context.Context, c *verb.Cluster, namespace string) (*survey.Survey, error) {
	return survey.Take(ctx, c.Client, c.Tools, survey.Options{Namespace: namespace, Paged: true, WithReleases: true})
}
