package verdict

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// cluster is the [guard.Cluster] that the two states and the supplied objects describe. No manager is at work in it.
type cluster struct {
	judge   *judge
	name    string
	locks   []guard.Lock
	poison  *guard.PoisonList
	freezes guard.Freezes
}

// clusterOf returns the cluster that the rules see. It has the bans and Freezes from after the change, and the locks from before it.
func (j *judge) clusterOf(name string, supplied []*unstructured.Unstructured) *cluster {
	c := &cluster{judge: j, name: name}
	var entries []*guard.Poison
	for _, object := range supplied {
		if key := (Key{ID: objmeta.IDOf(object)}); name == "" && !j.before.has(key) && !j.after.has(key) {
			entries = appendPoison(entries, object)
			c.addLock(object)
			c.addFreeze(object)
		}
	}
	for _, is := range j.After.Objects {
		if is.Cluster == name {
			entries = appendPoison(entries, is.Content)
			c.addFreeze(is.Content)
		}
	}
	for _, was := range j.Before.Objects {
		_, isLabelled := was.Content.GetLabels()[v1alpha1.LockedLabel]
		if mayBeLocked := isLabelled || j.InCluster(was.Key) != nil; was.Cluster == name && mayBeLocked {
			c.addLock(j.asApplied(was, was))
		}
	}
	c.poison = guard.NewPoisonList(entries)
	return c
}

func (c *cluster) addLock(object *unstructured.Unstructured) {
	if lock := guard.ReadLock(object, owners.BuiltinTools()); lock != nil {
		c.locks = append(c.locks, *lock)
	}
}

// CheckRule returns why a PoisonImage or a Freeze cannot be used. It is nil for any other object.
func CheckRule(object *unstructured.Unstructured) (err error) {
	switch id := objmeta.IDOf(object); {
	case isPoisonImage(id):
		_, err = readPoison(object)
	case isFreeze(id):
		_, err = guard.ReadFreeze(object)
	}
	return err
}

func isFreeze(id objmeta.ID) bool { return id.Group == v1alpha1.Group && id.Kind == "Freeze" }

func (c *cluster) addFreeze(object *unstructured.Unstructured) {
	if !isFreeze(objmeta.IDOf(object)) {
		return
	}
	if freeze, err := guard.ReadFreeze(object); err == nil {
		c.freezes = append(c.freezes, freeze)
	}
}

func readPoison(object *unstructured.Unstructured) (*guard.Poison, error) {
	var entry v1alpha1.PoisonImage
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &entry); err != nil {
		return nil, err
	}
	return guard.ParsePoison(&entry)
}

// appendPoison adds an object if it is a PoisonImage. It passes over an invalid one, as the webhook does.
func appendPoison(entries []*guard.Poison, object *unstructured.Unstructured) []*guard.Poison {
	if !isPoisonImage(objmeta.IDOf(object)) {
		return entries
	}
	if parsed, err := readPoison(object); err == nil {
		return append(entries, parsed)
	}
	return entries
}

// Object prefers the state after the change: Flux applies a Namespace before what is in it.
func (c *cluster) Object(_ context.Context, id objmeta.ID, _ guard.Freshness) (*unstructured.Unstructured, error) {
	j, key := c.judge, Key{c.name, id}
	switch before, after := j.before.claims[key], j.after.claims[key]; {
	case len(before) > 0 && len(after) > 0:
		return j.asApplied(after[0], before[0]), nil
	case len(before) > 0:
		return j.asApplied(before[0], before[0]), nil
	case len(after) > 0:
		return j.asApplied(after[0], after[0]), nil
	}
	return j.InCluster(key), nil
}

func (c *cluster) Locks() []guard.Lock { return c.locks }

func (c *cluster) Poison(context.Context, []string) (*guard.PoisonList, error) { return c.poison, nil }

// MayOverride is true for Flux's controllers, which are cluster-admin.
func (*cluster) MayOverride(context.Context, guard.User, string) (bool, error) { return true, nil }

// MayApprove is false, since Flux never moves a gate.
func (*cluster) MayApprove(context.Context, guard.User, objmeta.ID) (bool, error) { return false, nil }

func (*cluster) Workloads(context.Context, string) ([]*unstructured.Unstructured, error) {
	return nil, nil
}

func (*cluster) Manager(context.Context, owners.Claim, guard.Freshness) (*flux.Manager, error) {
	return nil, nil
}

func (*cluster) Managers(context.Context, guard.Freshness) ([]*flux.Manager, error) {
	return nil, nil
}

func (*cluster) Contests() []guard.Contest { return nil }
