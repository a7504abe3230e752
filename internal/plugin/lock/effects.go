package lock

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// explainer adds to a result what a lock does, and what it does not.
type explainer struct {
	*verb.Result
	config config.Config
	object *unstructured.Unstructured
	lock   *guard.Lock
	plan   *hold.Plan
	around surroundings
	// isEnforced is false where no webhook refuses anything, so nothing stalls.
	isEnforced bool
}

// surroundings are the other objects that an explanation mentions. What the user may not read is missing.
type surroundings struct {
	managers *survey.Survey
	// cronJobs are those under the lock, and bans those of their namespace.
	cronJobs []*unstructured.Unstructured
	bans     poison.Bans
	// canaries are Flagger's, in the namespace of a locked workload.
	canaries []*unstructured.Unstructured
}

// lookAround reads while the lock is being taken. It ignores errors: without these objects, the explanation only has less detail.
func (l *Locker) lookAround(ctx context.Context, obj *unstructured.Unstructured, lock *guard.Lock, plan *hold.Plan) (result func() surroundings) {
	var around surroundings
	var reading sync.WaitGroup
	if lock.NoHold || slices.ContainsFunc(plan.Steps, func(step *hold.Step) bool { return step.Switches.Has(flux.Pause) }) {
		reading.Go(func() { around.managers, _ = l.Managers(ctx) })
	}
	reading.Go(func() { l.readWorkloads(ctx, obj, &around) })
	return func() surroundings {
		reading.Wait()
		return around
	}
}

// readWorkloads fills in all of an object's surroundings but the managers.
func (l *Locker) readWorkloads(ctx context.Context, obj *unstructured.Unstructured, around *surroundings) {
	id, cronJob := objmeta.IDOf(obj), schema.GroupKind{Group: "batch", Kind: "CronJob"}
	if id.GroupKind() == cronJob {
		around.cronJobs = []*unstructured.Unstructured{obj}
	} else if id.IsNamespace() {
		around.cronJobs, _ = l.Client.List(ctx, kube.Query{Kind: cronJob, Namespace: id.Name})
	}
	if len(around.cronJobs) > 0 {
		around.bans, _ = poison.BansIn(ctx, l.Cluster, id.Home())
	}
	if kinds.Of(id.GroupKind()).IsWorkload() {
		around.canaries, _ = l.canaries.Get(id.Namespace, func() ([]*unstructured.Unstructured, error) {
			canaries, _ := l.Client.List(ctx, kube.Query{Kind: schema.GroupKind{Group: "flagger.app", Kind: "Canary"}, Namespace: id.Namespace})
			return canaries, nil // Most clusters have no such kind, and asking again would not help.
		})
	}
}

// explainHolds says what a lock pauses, and what it leaves to stall.
func (e explainer) explainHolds() {
	skipped := map[string][]objmeta.ID{}
	var kept []objmeta.ID
	for _, step := range e.plan.Steps {
		id := objmeta.IDOf(step.Object)
		// A lock leaves a Namespace's metadata free, so nothing stalls on that.
		if step.SkippedBy != (objmeta.Ref{}) && (!e.lock.NoHold || !id.IsNamespace()) {
			skipped[step.SkippedBy.String()] = append(skipped[step.SkippedBy.String()], id)
		}
		if step.Switches.Has(flux.Keep) {
			kept = append(kept, id)
		}
		if step.Switches.Has(flux.Pause) {
			e.explainPause(step.Object)
		}
	}
	for _, owner := range slices.Sorted(maps.Keys(skipped)) {
		e.explainSkip(owner, skipped[owner])
	}
	if !e.lock.NoHold {
		e.explainKept(kept)
	}
	for _, unheld := range e.plan.Unheld {
		switch {
		case unheld.LeftToWebhook:
			e.Detailf("the webhook will pause %s", unheld.Manager)
		case unheld.MayBeGone:
			e.Detailf("%s is gone, or in another cluster, so there is nothing here to pause", unheld.Manager)
		default:
			e.warnOfStall(unheld.Manager, "%s is not paused (%s), and stalls", unheld.Manager, unheld.Why)
		}
	}
}

// warnOfStall completes a sentence that ends with a manager's stall, unless that cannot happen.
func (e explainer) warnOfStall(manager objmeta.Ref, format string, args ...any) {
	if !e.isEnforced {
		return
	}
	what := e.lock.Object.String()
	if e.lock.Object.IsNamespace() {
		what = "a workload in " + what
	}
	if e.lock.Scope == guard.ScopeImages {
		what = "an image of " + what
	}
	when := "when it changes"
	if e.around.managers != nil {
		if m := e.around.managers.Manager(manager); m != nil && m.PausedByPerson {
			when = "if it is resumed and changes"
		}
	}
	e.Warnf("%s %s %s", fmt.Sprintf(format, args...), when, what)
}

func (e explainer) explainPause(manager *unstructured.Unstructured) {
	paused := pauseOf(objmeta.IDOf(manager), e.around.managers)
	paused.Objects = flux.ReadManager(manager).Inventory.Len()
	switch {
	case !e.lock.NoHold:
		e.Detailf("pauses %s", paused)
	case paused.Object == e.lock.Object:
		e.Warnf("without a hold, %s keeps reconciling: only its spec is locked", paused.Object)
	default:
		e.warnOfStall(paused.Object.Ref(), "without a hold, %s stalls", paused)
	}
}

func (e explainer) explainSkip(owner string, skipped []objmeta.ID) {
	if e.lock.NoHold {
		ref, _ := objmeta.ParseRef(owner) // It was printed from one.
		e.warnOfStall(ref, "without a hold, %s stalls, and deploys nothing else either,", owner)
		return
	}
	what := text.Count(len(skipped), "object")
	if len(skipped) == 1 {
		what += ", " + skipped[0].String()
	}
	e.Detailf("%s skips %s; its other objects keep deploying", owner, what)
}

func (e explainer) explainKept(kept []objmeta.ID) {
	if len(kept) > 0 {
		e.Detailf("if Git drops %s, Flux leaves that behind", text.FirstFew(kept))
	}
	// On a tracked kind, the webhook sets the opt-out that the user may not.
	unkept := slices.DeleteFunc(slices.Clone(e.plan.Forbidden), func(id objmeta.ID) bool { return e.config.Tracks(id.GroupKind()) })
	if len(unkept) > 0 {
		e.Warnf("you may not change %s, which the Pods need: if Git drops that, its prune fails until the unlock", text.FirstFew(unkept))
	}
}
