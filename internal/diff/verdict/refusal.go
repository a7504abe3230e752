package verdict

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// write is a request that a manager will send.
type write struct {
	*Object
	old, new *unstructured.Unstructured
}

// findRefusals puts each write before the webhook's own rules. It leaves out those that go by
// what managers are doing at that moment.
func (j *judge) findRefusals(ctx context.Context, supplied []*unstructured.Unstructured) error {
	clusters, now := map[string]*cluster{}, time.Now()
	for _, w := range j.writes() {
		if clusters[w.Cluster] == nil {
			clusters[w.Cluster] = j.clusterOf(w.Cluster, supplied)
		}
		j.noteFreezes(ctx, clusters[w.Cluster], w, now)
		// It is not told of the Freezes, since a window only delays a change.
		rules := &guard.Guard{Cluster: clusters[w.Cluster], Tools: owners.BuiltinTools(), Kinds: j.ImageKinds, Now: time.Now}
		fieldManager := fieldManagerOf(w.Manager)
		request := &guard.Request{
			ID: w.ID, Old: w.old, New: w.new, FieldManager: fieldManager,
			User: guard.User{Username: "system:serviceaccount:" + BootstrapName + ":" + fieldManager},
		}
		for _, check := range checksFor(w.ID) {
			verdict, err := rules.Judge(ctx, check, request)
			if err != nil {
				return fmt.Errorf("%s: %w", w.Key, err)
			}
			if verdict.Denied() {
				j.reportRefusal(w, verdict)
				break
			}
		}
	}
	return nil
}

// noteFreezes tells of a change that would have to wait, were it merged now.
func (j *judge) noteFreezes(ctx context.Context, c *cluster, w write, now time.Time) {
	if len(c.freezes) == 0 || !kinds.Of(w.ID.GroupKind()).Frozen {
		return
	}
	namespace, _ := c.Object(ctx, objmeta.NamespaceID(w.Namespace), guard.Cached) // It does not fail.
	if namespace == nil {
		if slices.ContainsFunc(c.freezes, func(f *guard.Freeze) bool { return f.HoldsFlux(now) }) {
			j.note(w.Key, "a window of a Freeze is open, and the change waits if that covers %s. To tell, --supply the Namespace", objmeta.NamespaceID(w.Namespace))
		}
		return
	}
	if holding := c.freezes.Holding(namespace, now); len(holding) > 0 {
		inWindow := holding[0].NextInWindow(now)
		j.note(w.Key, "merged now, the change would wait: %s is under %s. %s", objmeta.IDOf(namespace), holding[0], holding[0].DescribeOpening(c.freezes.Opens(namespace, inWindow)))
	}
}

func checksFor(id objmeta.ID) []guard.Check {
	checks := []guard.Check{guard.CheckLock, guard.CheckFreeze, guard.CheckSchedule, guard.CheckContents, guard.CheckProtect, guard.CheckPoison}
	if isPoisonImage(id) {
		checks = append(checks, guard.CheckPoisonImage)
	}
	return checks
}

func isPoisonImage(id objmeta.ID) bool {
	return id.Group == v1alpha1.GroupVersion().Group && id.Kind == "PoisonImage"
}

// reportRefusal adds a finding for a refused write. It adds only a note if a hold keeps Flux from sending the write.
func (j *judge) reportRefusal(w write, verdict guard.Verdict) {
	if isLock := verdict.Code == guard.CodeLocked || verdict.Code == guard.CodeFrozen; isLock && (j.isHeld(w.Key) || j.isHeld(w.Manager)) {
		j.note(w.Key, "Flux holds the change back until the lock ends: %s", verdict.Denial)
		return
	}
	j.Findings = append(j.Findings, changeset.Finding{Kind: changeset.Refused, Path: w.Path, Message: verdict.Denial, Code: verdict.Code})
}

func (j *judge) isHeld(key Key) bool {
	inCluster := j.InCluster(key)
	if inCluster == nil {
		return false
	}
	holds, _ := flux.HoldsOf(inCluster) // A record that cannot be read holds nothing that is known.
	return holds.Skip != nil || holds.Pause != nil
}

func (j *judge) writes() (writes []write) {
	for _, was := range j.Before.Objects {
		if j.deletionOf(was).certainty == goes {
			writes = append(writes, write{Object: was, old: j.asApplied(was, was)})
		}
	}
	for _, is := range j.After.Objects {
		switch was := j.predecessor(is); {
		case was == nil && !j.isSkipped(is):
			writes = append(writes, write{Object: is, new: j.asApplied(is, nil)})
		case was == nil || isUnchanged(was, is):
		case j.isPatched(is) || j.isHeld(is.Key) || is.IsOutsideRelease:
			writes = append(writes, write{is, j.asApplied(was, was), j.asApplied(is, was)})
		}
	}
	return writes
}

func fieldManagerOf(manager Key) string {
	known := map[string]string{flux.Kustomization: "kustomize-controller", flux.HelmRelease: "helm-controller", flux.ResourceSet: "flux-operator"}
	return cmp.Or(known[manager.Kind], "kubectl")
}
