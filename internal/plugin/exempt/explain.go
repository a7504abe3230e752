package exempt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// previewTimeout is the longest that a preview may delay an exemption.
const previewTimeout = 20 * time.Second

// explainer adds to a result what an exemption resumes, and what then deploys.
type explainer struct {
	*verb.Result
	cluster   *verb.Cluster
	exemption guard.Exemption
	// runs are the managers that the exemption keeps running, and paused those of them that a freeze holds now.
	runs   []*flux.Manager
	paused []*unstructured.Unstructured
	frozen map[string]bool
}

func newExplainer(ctx context.Context, c *verb.Cluster, result *verb.Result, exemption guard.Exemption) (*explainer, error) {
	managers, err := c.Managers(ctx)
	if err != nil {
		return nil, err
	}
	if len(managers.Gaps()) > 0 {
		result.Warnf("could not see every manager, so more may resume than is named here")
	}
	e := &explainer{Result: result, cluster: c, exemption: exemption, frozen: map[string]bool{}}
	running := exemption.NeedsRunning(managers.All())
	for _, m := range managers.All() {
		if !slices.Contains(running, m.Ref()) {
			continue
		}
		e.runs = append(e.runs, m)
		if obj, _ := c.Client.Get(ctx, m.ID); obj != nil && m.Paused && isHeldForFreeze(obj) { // It was listed a moment ago.
			e.paused = append(e.paused, obj)
		}
	}
	return e, nil
}

// deployers returns the managers that deploy what is exempt.
func (e *explainer) deployers() (refs []objmeta.Ref) {
	for _, m := range e.runs {
		isWorkload := kinds.Of(e.exemption.Object.GroupKind()).Frozen
		if m.ID == e.exemption.Object || isWorkload && slices.Contains(e.exemption.Owners, m.Ref()) {
			refs = append(refs, m.Ref())
		}
	}
	return refs
}

// explainReadyExprs warns of each dependency that stays paused, and that a manager asks more of than to be Ready.
// To resume a HelmRelease would deploy all of its release, so that takes an exemption of its own.
func (e *explainer) explainReadyExprs(ctx context.Context, m *flux.Manager) {
	obj, _ := e.cluster.Client.Get(ctx, m.ID) // It was listed a moment ago.
	if obj == nil {
		return
	}
	dependencies, _, _ := unstructured.NestedSlice(obj.Object, "spec", "dependsOn")
	for i, item := range dependencies {
		fields, _ := item.(map[string]any)
		expression, _ := fields["readyExpr"].(string)
		if expression == "" || i >= len(m.DependsOn) || slices.ContainsFunc(e.runs, func(other *flux.Manager) bool { return other.Ref() == m.DependsOn[i] }) {
			continue
		}
		id, isManager := flux.ManagerID(m.DependsOn[i])
		if !isManager {
			continue
		}
		if dependency, _ := e.cluster.Client.Get(ctx, id); dependency != nil && isHeldForFreeze(dependency) { // One that may not be read is among the gaps.
			e.Warnf("%s waits until %s meets its readyExpr (%s), and the freeze keeps that dependency as it is. If the fix needs it to change, also run: kubectl fluxguard exempt %s --until %s -m %s",
				m.ID, id, text.Fold(expression), id.Target(), e.exemption.Expires.UTC().Format(time.RFC3339), shellQuoted(e.exemption.Reason))
		}
	}
}

func shellQuoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// explain takes what the user named, and what gets the exemption.
func (e *explainer) explain(ctx context.Context, target, obj *unstructured.Unstructured) {
	id := objmeta.IDOf(target)
	if kinds.Of(id.GroupKind()).Frozen {
		if flux.ReleaseOf(target).Name != "" {
			e.Detailf("Helm cannot apply a part of a release, so all of that of %s is exempt", id)
		}
		if !e.isFrozen(ctx, id.Namespace) {
			e.Detailf("%s is not frozen now", objmeta.NamespaceID(id.Namespace))
		}
	}
	for _, held := range slices.Compact([]*unstructured.Unstructured{target, obj}) {
		e.explainOtherLocks(held)
	}
	for _, m := range e.runs {
		if m.PausedByPerson {
			e.Warnf("a person has suspended %s, and it stays so", m.ID)
		}
		e.explainReadyExprs(ctx, m)
	}
	var previewed []objmeta.ID
	for _, manager := range e.paused {
		id := objmeta.IDOf(manager)
		switch {
		case e.exemption.Frees(id.Ref()):
			e.Detailf("%s resumes", id)
		case id.Kind == flux.Kustomization:
			e.Detailf("%s resumes, and skips its other frozen workloads", id)
		default:
			e.Warnf("%s resumes, and cannot skip a workload: it stalls if Git has changed another frozen one", id)
		}
		for _, claim := range e.cluster.Tools.Claims(manager) {
			if claim.Owner.Kind == flux.HelmRelease {
				e.Warnf("%s resumes with the spec that it has: its parent %s stays paused while another of its children is frozen", id, claim.Owner)
			}
		}
		if id.Kind != flux.ResourceSet && id.Kind != flux.FluxInstance {
			previewed = append(previewed, id)
		}
	}
	for _, ref := range e.deployers() {
		if id, _ := flux.ManagerID(ref); e.exemption.Frees(ref) && !slices.Contains(previewed, id) {
			previewed = append(previewed, id)
		}
	}
	e.explainChanges(ctx, previewed, id)
}

// explainOtherLocks warns of the locks that an exemption does not lift.
func (e *explainer) explainOtherLocks(obj *unstructured.Unstructured) {
	id := objmeta.IDOf(obj)
	if lock := guard.ReadLock(obj, e.cluster.Tools); lock.Active(time.Now()) {
		e.Warnf("%s is still %s. To lift that: kubectl fluxguard unlock %s", id, lock, id.Target())
	}
	holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
	for _, cause := range flux.CausesOf(holds.Pause) {
		if !cause.Object.IsNamespace() && cause.Object != id {
			e.Warnf("%s stays paused for %s", id, cause)
		}
	}
}

// isFrozen takes a Namespace that may not be read to be frozen.
func (e *explainer) isFrozen(ctx context.Context, name string) bool {
	if _, isKnown := e.frozen[name]; !isKnown {
		namespace, err := e.cluster.Client.Get(ctx, objmeta.NamespaceID(name))
		e.frozen[name] = err != nil
		if namespace != nil {
			e.frozen[name] = namespace.GetLabels()[v1alpha1.FreezeLabel] == v1alpha1.FreezeActive || guard.ReadLock(namespace, nil).Active(time.Now())
		}
	}
	return e.frozen[name]
}

func (e *explainer) explainChanges(ctx context.Context, managers []objmeta.ID, target objmeta.ID) {
	if len(managers) == 0 {
		return
	}
	sections, err := e.preview(ctx, managers)
	if err != nil {
		e.Warnf("it cannot be told what else will deploy: %s", verb.Describe(err))
	}
	for _, section := range sections {
		for _, failure := range section.Errors {
			e.Warnf("it cannot be told what else %s will deploy: %s", section.Title, text.Fold(failure))
		}
		if section.IsPartial {
			e.Warnf("%s may deploy more than is named here: %s", section.Title, text.Fold(strings.Join(section.Notes, "; ")))
		}
		manager, _ := objmeta.ParseRef(section.Title)
		for _, file := range section.Changed() {
			e.explainChange(ctx, manager, file, target)
		}
	}
}

func (e *explainer) explainChange(ctx context.Context, manager objmeta.Ref, file changeset.File, target objmeta.ID) {
	objects, _ := render.Decode(file.Path, []byte(file.After+"\n---\n"+file.Before)) // They were encoded from objects.
	if len(objects) == 0 || objmeta.IDOf(objects[0]) == target {
		return
	}
	id := objmeta.IDOf(objects[0])
	isStillFrozen := kinds.Of(id.GroupKind()).Frozen && !e.exemption.Frees(manager) && e.isFrozen(ctx, id.Namespace)
	switch {
	case !isStillFrozen:
		e.Detailf("with it comes: %s is %s", id, file.Outcome())
	case file.Before == "":
		managerID, _ := flux.ManagerID(manager)
		e.Warnf("Git has the new workload %s, which the freeze refuses. That stalls %s, and the fix with it. Take it out, or run: kubectl fluxguard exempt %s",
			id, manager, managerID.Target())
	case file.After == "":
		e.Warnf("Git has dropped %s. %s passes over it now, and will then never prune it: delete it after the freeze", id, manager)
	default:
		e.Detailf("the change to %s waits", id)
	}
}

func (e *explainer) preview(ctx context.Context, managers []objmeta.ID) ([]changeset.Section, error) {
	cluster, err := live.Connect(e.cluster.REST, e.cluster.Mapper, nil)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, previewTimeout, fmt.Errorf("it took more than %s", previewTimeout))
	defer cancel()
	return verb.Interruptibly(ctx, func() ([]changeset.Section, error) {
		return preview.Run(ctx, cluster, desired.Selection{Targets: managers}, preview.Options{})
	})
}
