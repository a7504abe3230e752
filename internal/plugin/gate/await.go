package gate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// relistInterval is how soon a wait notices a manager that the revision has brought.
const relistInterval = 5 * time.Second

// awaitManagers waits until each manager that reads a source has a result for a revision, and adds those results.
// It lists the managers anew after each wait, since the revision may bring some and drop others.
func awaitManagers(ctx context.Context, c *verb.Cluster, source objmeta.Ref, revision string, timeout time.Duration, result *verb.Result) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var outcomes []outcome
	var told objmeta.Ref
	var err error
	for began, patience := time.Now(), parallel.Patience; ; patience = relistInterval {
		var managers *survey.Survey
		if managers, err = survey.Take(ctx, c.Client, c.Tools, survey.Options{Namespace: c.Namespace}); err != nil {
			break
		}
		outcomes = nil
		for _, m := range behind(flux.SourceID(source), managers.All()) {
			if !m.Deleting {
				outcomes = append(outcomes, outcomeOf(ctx, c, m, revision))
			}
		}
		i := slices.IndexFunc(outcomes, func(o outcome) bool { return !o.isFinal })
		if i < 0 {
			break
		}
		if outcomes[i].manager != told && time.Since(began) > parallel.Patience {
			told = outcomes[i].manager
			c.Notify("waiting for %s, which %s", told, outcomes[i].text)
		}
		awaitResults(ctx, c, outcomes, revision, patience)
	}
	var unready []objmeta.Ref
	for _, o := range outcomes {
		if result.Detailf("%s %s", o.manager, o.text); o.isBad || !o.isFinal {
			unready = append(unready, o.manager)
		}
	}
	switch {
	case err != nil && (ctx.Err() == nil || len(unready) == 0):
		return err
	case len(unready) > 0:
		return fmt.Errorf("the revision is approved, and these are not ready on it: %s", text.FirstFew(unready))
	}
	return nil
}

// awaitResults watches one unfinished manager after the other, for some time at most.
func awaitResults(ctx context.Context, c *verb.Cluster, outcomes []outcome, revision string, patience time.Duration) {
	watching, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i, o := range outcomes {
		if o.isFinal {
			continue
		}
		id, _ := flux.ManagerID(o.manager)
		err := c.Client.Await(watching, id, func(obj *unstructured.Unstructured) (bool, error) {
			if obj != nil {
				outcomes[i] = outcomeOf(ctx, c, flux.ReadManager(obj), revision)
			}
			return obj == nil || obj.GetDeletionTimestamp() != nil || outcomes[i].isFinal, nil
		})
		if err != nil { // The next list goes on from here.
			<-watching.Done()
			return
		}
	}
}

// outcome is how far one manager has got with a revision.
type outcome struct {
	manager objmeta.Ref
	// text completes a sentence that starts with the manager.
	text           string
	isFinal, isBad bool
}

func outcomeOf(ctx context.Context, c *verb.Cluster, m *flux.Manager, revision string) outcome {
	o := outcome{manager: m.Ref()}
	switch {
	case m.Paused:
		o.text, o.isFinal = "is paused, and applies the revision when it resumes", true
	case m.Blocked:
		o.text = "waits for a dependency: " + text.Fold(m.Failure)
	case !hasBegun(ctx, c, m, revision):
		o.text = "has not begun on the revision"
	case m.Ready:
		o.text, o.isFinal = "is ready", true
	case m.Failure != "" && !m.Applying:
		o.text, o.isFinal, o.isBad = "has failed: "+text.Fold(m.Failure), true, true
	default:
		o.text = "is applying the revision, or waits for its health"
	}
	return o
}

// hasBegun reports whether a manager's last attempt is one on a revision of its source. What cannot be read has not begun.
func hasBegun(ctx context.Context, c *verb.Cluster, m *flux.Manager, revision string) bool {
	if m.ID.Kind == flux.Kustomization {
		return flux.IsSameRevision(m.AttemptedRevision, revision)
	}
	release, _ := c.Client.Get(ctx, m.ID)
	status := flux.ReleaseStatusOf(release)
	if status.HelmChart == "" {
		return flux.IsSameRevision(status.LastAttemptedRevisionDigest, revision)
	}
	namespace, name := status.GetHelmChart()
	chart, _ := c.Client.Get(ctx, flux.SourceID(objmeta.Ref{Kind: "HelmChart", Namespace: namespace, Name: name}))
	return chart != nil && flux.IsSameRevision(flux.StatusOf(chart).ObservedSourceArtifactRevision, revision) &&
		flux.StatusOf(chart).Artifact.Revision == status.LastAttemptedRevision
}
