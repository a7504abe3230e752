package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Harm is what a finding can lead to.
type Harm string

// The harms, worst first.
const (
	// DataLoss is a Namespace, CRD or volume that one side may prune.
	DataLoss Harm = "data-loss"
	// Stall is a manager that applies nothing until the conflict is settled.
	Stall Harm = "stall"
	// Overwrite is two managers that undo each other's writes.
	Overwrite Harm = "overwrite"
	// Orphan is an object that nobody updates or prunes any more.
	Orphan Harm = "orphan"
)

// Finding is an object that two managers claim, or that its owner has left.
type Finding struct {
	Object    objmeta.ID        `json:"object"`
	Harm      Harm              `json:"harm"`
	Claimants []owners.Claimant `json:"claimants"`
	Remedy    string            `json:"remedy"`
}

// Scan says what Conflicts looks at.
type Scan struct {
	Kinds []kube.Kind
	// Namespace limits the scan to one Namespace and its contents.
	Namespace string
	Orphans   bool
	// Progress, if set, is told how many kinds are done.
	Progress func(done, total int)
}

// Conflicts reads the metadata of every object, and returns the findings
// ranked by harm.
func (s *Survey) Conflicts(ctx context.Context, scan Scan) ([]Finding, error) {
	var mu sync.Mutex
	findings := append([]Finding{}, s.sharedReleases(scan.Namespace)...)
	// Objects that cannot be read, or are missing, are judged by inventories alone.
	unseen := map[objmeta.ID]bool{}
	for id, managers := range s.listing {
		inScope := scan.Namespace == "" || id.Home() == scan.Namespace
		if inScope && len(managers)+len(s.Stalled(id)) > 1 {
			unseen[id] = true
		}
	}
	judge := func(obj objmeta.Object) {
		finding, found := s.judge(obj, scan.Orphans)
		mu.Lock()
		defer mu.Unlock()
		delete(unseen, finding.Object)
		if found {
			findings = append(findings, finding)
		}
	}

	var done int
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.client.InFlight())
	for _, kind := range scan.Kinds {
		group.Go(func() error {
			err := s.each(ctx, kind, scan.Namespace, judge)
			if kube.IsAboutOneKind(err) {
				s.gap("could not list %s: %s", kind.GroupKind, cause(err))
				err = nil
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			if scan.Progress != nil {
				scan.Progress(done, len(scan.Kinds))
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for id := range unseen {
		obj := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name}}
		obj.SetGroupVersionKind(id.GroupKind().WithVersion("v1"))
		judge(obj)
	}

	order := []Harm{DataLoss, Stall, Overwrite, Orphan}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(slices.Index(order, a.Harm)-slices.Index(order, b.Harm), strings.Compare(a.Object.String(), b.Object.String()))
	})
	return findings, nil
}

func (s *Survey) each(ctx context.Context, kind kube.Kind, namespace string, visit func(objmeta.Object)) error {
	query := kube.Query{Kind: kind.GroupKind, Namespace: namespace}
	switch {
	case namespace != "" && kind.GroupKind == objmeta.NamespaceID("").GroupKind():
		obj, err := s.client.Get(ctx, objmeta.NamespaceID(namespace))
		if obj != nil {
			visit(obj)
		}
		return err
	case namespace != "" && !kind.Namespaced:
		return nil
	case kind.GroupKind == flux.ExternalArtifactKind(): // its spec holds a mark
		return s.client.Each(ctx, query, func(obj *unstructured.Unstructured) { visit(obj) })
	}
	return s.client.EachMetadata(ctx, query, func(obj *metav1.PartialObjectMetadata) { visit(obj) })
}

func (s *Survey) judge(obj objmeta.Object, orphans bool) (Finding, bool) {
	assessment := s.assess(obj)
	finding := Finding{Object: objmeta.IDOf(obj), Claimants: assessment.Claimants}
	for _, claimant := range assessment.Claimants {
		if claimant.Standing != owners.Gone || !claimant.Verifiable() {
			continue
		}
		// A missing owner may deploy from another cluster. In these three cases it is not taken to be gone.
		hasNamesakeHere := s.managers[claimant.Owner] != nil && claimant.UID == ""
		hasRival := assessment.Ownership != owners.Orphaned
		cannotBeHere := s.unserved[claimant.Owner.Kind]
		if hasNamesakeHere || hasRival || cannotBeHere {
			s.gap("could not judge the objects marked by %s, which is gone or deploys from another cluster", claimant.Owner)
		}
	}

	switch {
	case obj.GetDeletionTimestamp() != nil:
		return finding, false
	case assessment.Ownership == owners.Orphaned:
		finding.Harm, finding.Remedy = Orphan, orphanRemedy(obj)
		if slices.ContainsFunc(finding.Claimants, func(c owners.Claimant) bool { return c.Standing == owners.Gone }) {
			if flux.DropOf(obj) == nil && !guard.IsProtected(obj) && !guard.IsUnprotected(obj) && isLikelyData(finding.Object) {
				// The webhook cannot tell this delete from a hub's prune.
				finding.Remedy = fmt.Sprintf("declare it again, or: %s && kubectl delete %s", flux.UnprotectCommand(finding.Object), finding.Object.Target())
			}
			finding.Remedy = "unless it is deployed from another cluster, " + finding.Remedy
		}
		return finding, orphans
	case assessment.Ownership != owners.Contested:
		if orphans {
			s.noteUnsettled(finding.Object, assessment.Claimants)
		}
		return finding, false
	}
	finding.Claimants = slices.DeleteFunc(finding.Claimants, func(c owners.Claimant) bool { return !c.Standing.Counts() })
	finding.Harm, finding.Remedy = harm(finding), remedy(obj, finding)
	return finding, true
}

func orphanRemedy(obj objmeta.Object) string {
	target := objmeta.IDOf(obj).Target()
	holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
	switch causes, drop := holds.Causes(), flux.DropOf(obj); {
	case guard.IsProtected(obj):
		return fmt.Sprintf("declare it again, or: kubectl fluxguard protect %s --undo && kubectl delete %[1]s", target)
	case drop != nil && drop.IsLeftBehind:
		return "it was left behind: declare it again, or: " + drop.DeleteCommand()
	case len(causes) > 0:
		return fmt.Sprintf("it is held for %s: declare it again, or delete it after that", causes[0])
	}
	return "declare it again, or: kubectl delete " + target
}

// mayDelete reports whether a claimant may delete the object: by a prune, or when the claimant itself is deleted.
func mayDelete(c owners.Claimant) bool {
	return c.Manager == nil || c.Manager.Prunes || c.Manager.Cascades
}

func harm(f Finding) Harm {
	switch {
	case isLikelyData(f.Object) && slices.ContainsFunc(f.Claimants, mayDelete):
		return DataLoss
	case slices.ContainsFunc(f.Claimants, isStalled):
		return Stall
	}
	return Overwrite
}

// isLikelyData goes by the kind alone. A StatefulSet retains its claims by default.
func isLikelyData(id objmeta.ID) bool {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(id.GroupKind().WithVersion("v1"))
	return flux.LikelyDataIn(id, obj) != flux.NoData
}

func isStalled(c owners.Claimant) bool { return c.Standing == owners.Stalled }

// remedy suggests the manager that was refused, else the first that is known to exist. It never suggests one that has dropped the object.
func remedy(obj objmeta.Object, f Finding) string {
	if remedy, found := sharedReleaseRemedy(f.Claimants); found {
		return remedy
	}
	if named, transferred := owners.TransferOf(obj); transferred && !slices.ContainsFunc(f.Claimants, isStalled) {
		var others []string
		for _, c := range f.Claimants {
			if !c.Owner.Names(named) {
				others = append(others, c.Owner.String())
			}
		}
		return fmt.Sprintf("transferred to %s: remove it from the manifests of %s", named, strings.Join(others, ", "))
	}
	rank := func(c owners.Claimant) int {
		switch {
		case isStalled(c):
			return 0
		case c.Manager == nil:
			return 2
		case flux.HasDropped(c.Manager, obj) || guard.WasRefusedDeletion(c.Manager) && guard.WasRefusedOver(c.Manager, f.Object):
			return 3
		}
		return 1
	}
	newOwner := slices.MinFunc(f.Claimants, func(a, b owners.Claimant) int { return rank(a) - rank(b) })
	return fmt.Sprintf("kubectl fluxguard transfer %s --to %s", f.Object.Target(), newOwner.Owner)
}
