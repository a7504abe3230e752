package lock

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// explainGaps says what a lock does not do for this object.
func (e explainer) explainGaps() {
	id := e.lock.Object
	e.explainUntracked()
	isManager := id.Kind == flux.HelmRelease || id.Kind == flux.Kustomization || flux.ReadManager(e.object).Inventory.Len() > 0
	if isManager && e.lock.Pin == "" { // Under a pin, Flux still corrects what people change.
		e.Warnf("the lock on %s stops Flux, and does not cover its objects: people can still change and delete those. "+
			"Lock them too, or their Namespace. To list them: kubectl fluxguard owners %s --children", id, id.Target())
	}
	for _, cronJob := range e.around.cronJobs {
		e.explainCronJob(cronJob)
	}
	if parent := metav1.GetControllerOfNoCopy(e.object); parent != nil {
		e.Warnf("%s is deleted along with its controller, %s/%s: lock that too", id, parent.Kind, parent.Name)
	}
	if id.GroupKind() == flux.ExternalArtifactKind() {
		e.Warnf("a lock leaves status free, so %s moves on while its publisher runs: lock what deploys from it", id)
	}
	if id.IsNamespace() {
		e.Detailf("a Job that a person, a pipeline or a Helm hook creates here is refused")
		if e.isEnforced && slices.ContainsFunc(e.plan.Steps, skipsWorkload) {
			e.Warnf("a Kustomization that skips workloads here still stalls if Git gives it a new one for %s", id)
		}
	}
	for _, canary := range e.around.canaries {
		e.explainCanary(canary)
	}
}

func skipsWorkload(step *hold.Step) bool {
	onlySkips := step.Switches.Has(flux.Skip) && !step.Switches.Has(flux.Pause)
	return onlySkips && kinds.Of(step.Object.GroupVersionKind().GroupKind()).IsWorkload()
}

// explainUntracked warns of what the webhook cannot do for the kinds that it does not watch.
func (e explainer) explainUntracked() {
	id := e.lock.Object
	holdsExpire := !e.lock.Expires.IsZero() && !e.lock.NoHold
	if !e.config.Tracks(id.GroupKind()) {
		e.Warnf("the webhook does not track %s: it refuses changes and deletion, but does not guard /scale, "+
			"or stop a Helm release or the deletion of the Namespace or CRD", id.GroupKind())
		if holdsExpire && len(e.plan.Steps) > 0 {
			e.Warnf("Flux stays paused for %s after the lock expires, until you run: kubectl fluxguard unlock %s", id, id.Target())
		}
	}
	for _, step := range e.plan.Steps {
		if held := objmeta.IDOf(step.Object); holdsExpire && held != id && !e.config.Tracks(held.GroupKind()) {
			e.Warnf("after the lock expires, Flux does not prune %s until you run: kubectl fluxguard unlock %s", held, id.Target())
		}
	}
}

// explainCronJob says what becomes of a CronJob's Jobs under the lock.
func (e explainer) explainCronJob(cronJob *unstructured.Unstructured) {
	id, images := objmeta.IDOf(cronJob), guard.Images(cronJob)
	suspended, _, _ := unstructured.NestedBool(cronJob.Object, "spec", "suspend")
	banned := slices.IndexFunc(images, func(image guard.Image) bool { return e.around.bans.Cover(image.Reference, e.lock.At) })
	switch {
	case banned >= 0:
		e.Warnf("the Jobs of %s will not start: %s is banned, and the lock keeps that image", id, images[banned].Reference)
	case e.lock.Scope == guard.ScopeImages: // it can still be suspended and resumed
	case suspended:
		e.Warnf("%s starts no Jobs: it is suspended, and cannot be resumed until the unlock", id)
	default:
		e.Detailf("%s keeps starting Jobs, and cannot be suspended until the unlock", id)
	}
}

// explainCanary points out that under Flagger another workload takes the traffic.
func (e explainer) explainCanary(canary *unstructured.Unstructured) {
	target, _, _ := unstructured.NestedStringMap(canary.Object, "spec", "targetRef")
	if target["kind"] != e.lock.Object.Kind || target["name"] != e.lock.Object.Name {
		return
	}
	primary := e.lock.Object
	primary.Name += "-primary"
	e.Warnf("Flagger's Canary %s serves traffic from %s, which is not locked. To lock it too: kubectl fluxguard lock %s",
		canary.GetName(), primary, primary.Target())
}
