package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// releaseSlots bounds the memory of a burst: a release takes many times its size to parse.
const releaseSlots = 3

// inTurn has reviews wait for a slot before their bodies are read, so that waiting costs no memory.
// One whose time runs out is admitted with a warning. That takes reading it too, so it waits for a slot of a second kind.
func inTurn(next http.Handler) http.Handler {
	judging, late := make(chan struct{}, releaseSlots), make(chan struct{}, releaseSlots)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithDeadline(r.Context(), deadlineOf(r))
		defer cancel()
		select {
		case judging <- struct{}{}:
			defer func() { <-judging }()
		case <-ctx.Done():
			late <- struct{}{}
			defer func() { <-late }()
		}
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// judgeRelease never leaves a release to the failure policy, which would admit it in silence.
func (a *admitter) judgeRelease(ctx context.Context, r *request) (guard.Verdict, error) {
	if secretType, _ := r.Object["type"].(string); secretType != helmrelease.SecretType || r.OldObject != nil {
		return guard.Verdict{}, nil
	}
	cause := "too many releases came at once"
	if ctx.Err() == nil {
		verdict, err := a.judgeManifest(ctx, r)
		if err == nil {
			return verdict, nil
		}
		a.log.Error("no verdict", append(r.logFields(guard.RuleRelease), "error", err)...)
		cause = "it could not look up what it needs in time"
	}
	return guard.Verdict{Code: guard.CodeReleaseUnjudged, Warnings: []string{fmt.Sprintf("fluxguard did not judge Secret %s: %s", r.Name, cause)}}, nil
}

// judgeManifest admits one that cannot be read, with a warning: refusing it would be a guess.
func (a *admitter) judgeManifest(ctx context.Context, r *request) (guard.Verdict, error) {
	unjudged := func(cause error) guard.Verdict {
		return guard.Verdict{Code: guard.CodeReleaseUnreadable, Warnings: []string{fmt.Sprintf("fluxguard did not judge Secret %s: %v", r.Name, cause)}}
	}

	data, _, _ := unstructured.NestedString(r.Object, "data", "release")
	stored, err := helmrelease.Decode(data)
	if err != nil {
		return unjudged(err), nil
	}
	action, pending := stored.Pending()
	if !pending {
		return guard.Verdict{}, nil
	}
	needs, err := a.guard.ManifestNeeds(ctx, stored.Namespace)
	if err != nil {
		return guard.Verdict{}, err
	}
	// A rule that would only warn about an object does not refuse its release.
	byMode := map[config.Mode][]guard.Rule{}
	for _, rule := range guard.Rules() {
		byMode[a.modes.Of(rule)] = append(byMode[a.modes.Of(rule)], rule)
	}
	release := &guard.Release{Name: stored.Name, Namespace: stored.Namespace, User: r.UserInfo}
	if verdict := a.judgeStart(ctx, *release, helmrelease.Start(stored.Manifest), needs, byMode[config.Enforce]); verdict.Denied() {
		return verdict, nil
	}
	if release.Objects, err = helmrelease.Objects(stored.Manifest, needs); err != nil {
		return unjudged(err), nil
	}
	if release.Hooks, err = helmrelease.Objects(stored.HookManifest(action), needs); err != nil {
		return unjudged(err), nil
	}
	verdict, err := a.guard.JudgeRelease(ctx, release, byMode[config.Enforce]...)
	if err == nil && !verdict.Denied() && !r.DryRun {
		a.endDrops(ctx, release)
	}
	if err != nil || verdict.Denied() || len(verdict.Warnings) > 0 {
		return verdict, err
	}
	verdict, err = a.guard.JudgeRelease(ctx, release, byMode[config.Warn]...)
	if verdict.Denied() {
		verdict = onlyWarning(verdict)
	}
	return verdict, err
}

// judgeStart judges the start of a long manifest. Parsing is most of what a release costs, and a freeze or
// a ban usually shows in the first workloads. Whatever fails here fails again with the whole manifest.
func (a *admitter) judgeStart(ctx context.Context, release guard.Release, start string, needs guard.ManifestNeeds, rules []guard.Rule) guard.Verdict {
	release.Partial = true
	if release.Objects, _ = helmrelease.Objects(start, needs); len(release.Objects) == 0 {
		return guard.Verdict{}
	}
	// The owner rule records a contest, which takes all of the manifest.
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule guard.Rule) bool { return rule == guard.RuleOwner })
	verdict, _ := a.guard.JudgeRelease(ctx, &release, rules...)
	return verdict
}

// endDrops takes the label off left-behind data that a release from another cluster declares again.
func (a *admitter) endDrops(ctx context.Context, release *guard.Release) {
	for _, drop := range a.guard.AdoptedBy(release) {
		if err := a.reconciler.EndDrop(ctx, drop.Object); err != nil {
			a.log.Warn("ending a drop failed", "object", drop.Object.String(), "error", err)
		}
	}
}
