package rollback

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	helmkube "helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release/common"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Restorer keeps the good pod templates in place while an upgrade runs, which Flux cannot be made to cancel.
// It writes as Helm's rollback will, and leaves the release's storage to helm-controller.
type Restorer struct {
	release *Release
	plan    *Plan
	// restored has each workload's pod template as Restore has left it.
	restored map[objmeta.ID]any
}

// NewRestorer changes nothing yet.
func (r *Release) NewRestorer(plan *Plan) *Restorer {
	return &Restorer{release: r, plan: plan, restored: map[objmeta.ID]any{}}
}

// Restore gives the plan's revision to each workload, with the configuration that its Pods read. Called again, it
// restores what the upgrade has written since. It returns the workloads whose pod templates it has changed.
func (s *Restorer) Restore(ctx context.Context) (changed []objmeta.ID, err error) {
	for _, id := range s.plan.after.ids() {
		if !hasLastingPods(id) {
			continue
		}
		before, err := s.templateOf(ctx, id)
		if err != nil {
			return changed, err
		}
		// A workload that has gone since is being uninstalled, and Helm waits until it is.
		if last, isRestored := s.restored[id]; isRestored && (before == nil || reflect.DeepEqual(before, last)) {
			continue
		}
		after, err := s.apply(id)
		if err != nil {
			return changed, fmt.Errorf("restoring %s: %w", id, err)
		}
		if s.restored[id] = after; !reflect.DeepEqual(before, after) {
			changed = append(changed, id)
		}
	}
	return changed, nil
}

// hasLastingPods is false for a Job or a Pod, whose spec cannot be changed.
func hasLastingPods(id objmeta.ID) bool {
	kind := kinds.Of(id.GroupKind())
	return kind.IsWorkload() && !kind.RunsOnce && kind.Kind != "Pod"
}

func (s *Restorer) templateOf(ctx context.Context, id objmeta.ID) (any, error) {
	live, err := s.release.cluster.Client.Get(ctx, id)
	if live == nil {
		return nil, err
	}
	return podTemplateOf(live), nil
}

func podTemplateOf(obj *unstructured.Unstructured) any {
	path := strings.Split(kinds.Of(objmeta.IDOf(obj).GroupKind()).PodSpec, ".")
	template, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path[:len(path)-1]...)
	return template
}

// apply writes one workload and what it needs, and returns its new pod template.
func (s *Restorer) apply(id objmeta.ID) (any, error) {
	workload := s.plan.after[id].DeepCopy()
	workload.SetNamespace(id.Namespace)
	ids := slices.DeleteFunc(guard.Needs(workload), func(need objmeta.ID) bool {
		return s.plan.after[need] == nil || kinds.Of(need.GroupKind()).StoresData
	})
	ids = append(ids, id)
	from, err := s.release.build(s.plan.before, ids)
	if err != nil {
		return nil, err
	}
	to, err := s.release.build(s.plan.after, ids)
	if err != nil {
		return nil, err
	}
	isServerSide := s.release.isServerSide(s.plan)
	_, err = s.release.helm.KubeClient.Update(from, to,
		helmkube.ClientUpdateOptionServerSideApply(isServerSide, isServerSide), helmkube.ClientUpdateOptionUpgradeClientSideFieldManager(true))
	if err != nil {
		return nil, err
	}
	written, isUnstructured := to[len(to)-1].Object.(*unstructured.Unstructured)
	if !isUnstructured {
		return nil, fmt.Errorf("the API server answered with a %T", to[len(to)-1].Object)
	}
	return podTemplateOf(written), nil
}

// build returns those of some objects that a manifest has, with the marks that Helm adds as it applies them.
func (r *Release) build(objects manifest, ids []objmeta.ID) (helmkube.ResourceList, error) {
	var found []*unstructured.Unstructured
	for _, id := range ids {
		if objects[id] != nil {
			found = append(found, objects[id].DeepCopy())
		}
	}
	render.MarkAsHelms(found, r.target.Name, r.target.Namespace)
	documents, err := ssautil.ObjectsToYAML(found)
	if err != nil {
		return nil, err
	}
	return r.helm.KubeClient.Build(strings.NewReader(documents), false)
}

// Recover stores a plan's revision again, if the remediation of a failed upgrade has uninstalled the release and its history.
// The HelmRelease is suspended, so nothing else would bring the release back. It reports whether there was a need.
func (r *Release) Recover(plan *Plan) (bool, error) {
	if _, err := r.history(); !errors.Is(err, errNotInstalled) {
		return false, err
	}
	good, info := *plan.to, *plan.to.Info
	good.Info, info.Status = &info, common.StatusSuperseded
	// Helm rolls back from the latest revision, which says that nothing is installed.
	gone, goneInfo := good, info
	gone.Info, gone.Version, gone.Manifest, gone.Hooks = &goneInfo, good.Version+1, "", nil
	goneInfo.Status, goneInfo.Description, goneInfo.RollbackRevision = common.StatusFailed, "Uninstalled by the remediation of a failed upgrade", 0
	if err := r.helm.Releases.Create(&good); err != nil {
		return true, err
	}
	return true, r.helm.Releases.Create(&gone)
}
