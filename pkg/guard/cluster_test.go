package guard_test

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
	"github.com/fluxguard/fluxguard/test/object"
)

// cluster is a guard.Cluster over some objects. Only admin may override locks, and shopkeeper in shop.
type cluster struct {
	objects    map[objmeta.ID]*unstructured.Unstructured
	locks      []guard.Lock
	managers   []*flux.Manager
	contests   []guard.Contest
	poison     *guard.PoisonList
	freezes    guard.Freezes
	exemptions []guard.Exemption

	// cache, if set, answers in place of the cluster wherever that is allowed.
	cache *cluster
	// unreachable fails every live read.
	unreachable bool
	liveReads   int
}

func newCluster(objects ...object.Object) *cluster {
	c := &cluster{objects: map[objmeta.ID]*unstructured.Unstructured{}}
	var entries []*guard.Poison
	for _, obj := range objects {
		c.objects[objmeta.IDOf(obj)] = obj.Unstructured
		if lock := guard.ReadLock(obj, owners.BuiltinTools()); lock != nil {
			c.locks = append(c.locks, *lock)
		}
		if contest, found := guard.RecordedContest(obj); found {
			c.contests = append(c.contests, contest)
		}
		if _, isManager := flux.FindManagerKind(obj.GetKind()); isManager {
			c.managers = append(c.managers, flux.ReadManager(obj.Unstructured))
		}
		if exemption := guard.ReadExemption(obj, owners.BuiltinTools()); exemption != nil {
			c.exemptions = append(c.exemptions, *exemption)
		}
		if obj.GetKind() == "Freeze" {
			if freeze, err := guard.ReadFreeze(obj.Unstructured); err == nil {
				c.freezes = append(c.freezes, freeze)
			}
		}
		if obj.GetKind() == "PoisonImage" {
			entries = append(entries, parsePoison(obj))
		}
	}
	c.poison = guard.NewPoisonList(entries)
	return c
}

func parsePoison(obj object.Object) *guard.Poison {
	var entry v1alpha1.PoisonImage
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &entry)
	parsed, parseErr := guard.ParsePoison(&entry)
	if err := errors.Join(err, parseErr); err != nil {
		panic(err)
	}
	return parsed
}

// guard has the webhook's default flags, and a clock that stands at the start of 2027.
func (c *cluster) guard() *guard.Guard {
	return &guard.Guard{
		Cluster: c, Tools: owners.BuiltinTools(), DefaultServiceAccount: "default",
		Now:     func() time.Time { return time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC) },
		Scalers: []string{"system:serviceaccount:*:keda-operator"}, Restorers: []string{velero},
		Freezes: func() guard.Freezes { return c.freezes }, Exemptions: func() []guard.Exemption { return c.exemptions },
		ProtectData: true, ClaimsLostWith: c.claimsLostWith,
	}
}

func (c *cluster) claimsLostWith(_ context.Context, id objmeta.ID) (claims []guard.VolumeClaim, _ error) {
	ownersOf := func(id objmeta.ID) ([]objmeta.ID, error) {
		if obj := c.objects[id]; obj != nil {
			return flux.OwnersOf(obj), nil
		}
		return nil, nil
	}
	for claim, obj := range c.objects {
		if !claim.IsVolumeClaim() || !guard.CountsAsData(obj) {
			continue
		}
		if above, _ := flux.OwnersAbove(flux.OwnersOf(obj), ownersOf); slices.Contains(above, id) || id == objmeta.NamespaceID(claim.Namespace) {
			claims = append(claims, guard.VolumeClaim{ID: claim, IsProtected: guard.IsProtected(obj)})
		}
	}
	return claims, nil
}

func (c *cluster) view(from guard.Freshness) (*cluster, error) {
	switch {
	case from == guard.Cached && c.cache != nil:
		return c.cache, nil
	case from == guard.Cached:
		return c, nil
	case c.unreachable:
		return &cluster{}, errors.New("connection refused")
	}
	c.liveReads++
	return c, nil
}

func (c *cluster) Object(_ context.Context, id objmeta.ID, from guard.Freshness) (*unstructured.Unstructured, error) {
	view, err := c.view(from)
	return view.objects[id], err
}

func (c *cluster) Workloads(_ context.Context, namespace string) (workloads []*unstructured.Unstructured, err error) {
	view, err := c.view(guard.Live)
	for id, obj := range view.objects {
		if id.Namespace == namespace && kinds.Of(id.GroupKind()).IsWorkload() {
			workloads = append(workloads, obj)
		}
	}
	return workloads, err
}

func (c *cluster) Manager(_ context.Context, claim owners.Claim, from guard.Freshness) (*flux.Manager, error) {
	view, err := c.view(from)
	if i := slices.IndexFunc(view.managers, claim.Is); i >= 0 {
		return view.managers[i], nil
	}
	return nil, err
}

func (c *cluster) Managers(_ context.Context, from guard.Freshness) ([]*flux.Manager, error) {
	view, err := c.view(from)
	return slices.Clone(view.managers), err
}

func (c *cluster) Locks() []guard.Lock       { return slices.Clone(c.locks) }
func (c *cluster) Contests() []guard.Contest { return slices.Clone(c.contests) }

func (c *cluster) Poison(context.Context, []string) (*guard.PoisonList, error) { return c.poison, nil }

func (c *cluster) MayOverride(_ context.Context, user guard.User, namespace string) (bool, error) {
	_, err := c.view(guard.Live)
	return user.Username == "admin" || user.Username == "shopkeeper" && namespace == "shop", err
}

func (c *cluster) MayApprove(_ context.Context, user guard.User, _ objmeta.ID) (bool, error) {
	return user.Username == "approver", nil
}
