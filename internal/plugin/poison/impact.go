package poison

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Impact is what an entry means for a cluster as it stands.
type Impact struct {
	// Users are the top-level workloads that use the entry's repository or digests.
	Users []*User
	// Digests are those that Pods report for the banned tags.
	Digests []string
	// Policies are the ImagePolicies that select a banned image.
	Policies []*flux.Selection
	// Gaps says what could not be read.
	Gaps []string
}

// User is a workload that uses a repository.
type User struct {
	Object *unstructured.Unstructured
	// Banned are the banned images in its template or its Pods.
	Banned []string
	// Pods is the number of its Pods that have one.
	Pods int
}

// Assess reads the cluster once, and returns the impact of each entry.
func Assess(ctx context.Context, c *verb.Cluster, entries []Entry) map[*guard.Poison]*Impact {
	defer c.Slow.Begin("the workloads of the cluster, to see what runs the image")()
	poisons := make([]*guard.Poison, len(entries))
	for i, entry := range entries {
		poisons[i] = entry.Poison
	}
	list, reader := guard.NewPoisonList(poisons), &reader{Cluster: c}
	namespaces, family := reader.namespaceLabels(ctx, poisons), newFamily()

	// Only what uses an entry's repository is kept, with the links up to its top.
	related, objects := map[*guard.Poison][]*unstructured.Unstructured{}, map[types.UID]*unstructured.Unstructured{}
	uses := map[types.UID][]use{}
	var selections []*flux.Selection
	policies := reader.wholeObjects(flux.ImageKind(flux.ImagePolicy), func(policy *unstructured.Unstructured) { selections = append(selections, flux.SelectionOf(policy)) })
	reader.eachWorkload(ctx, list, func(workload objmeta.Object) {
		family.add(workload)
		obj, isWhole := workload.(*unstructured.Unstructured)
		if !isWhole || finished(obj) {
			return
		}
		own := usesOf(obj, c.ImageKinds)
		for _, use := range own {
			for _, entry := range list.About(use.ref) {
				if known := related[entry]; entry.AppliesIn(namespaces[obj.GetNamespace()]) && (len(known) == 0 || known[len(known)-1] != obj) {
					related[entry], objects[obj.GetUID()], uses[obj.GetUID()] = append(known, obj), obj, own
				}
			}
		}
	}, policies)
	impacts := map[*guard.Poison]*Impact{}
	for _, entry := range poisons {
		impact, users := &Impact{Gaps: reader.gaps}, map[types.UID]*User{}
		for _, obj := range related[entry] {
			top := family.top(obj.GetUID())
			if objects[top] == nil { // It has moved on, and an old Pod lingers.
				found, _ := c.Client.Get(ctx, family.ids[top])
				objects[top] = cmp.Or(found, obj)
			}
			users[top] = cmp.Or(users[top], &User{Object: objects[top]})
			impact.count(users[top], obj, uses[obj.GetUID()], entry)
		}
		impact.Users = slices.SortedFunc(maps.Values(users), func(a, b *User) int {
			return strings.Compare(objmeta.IDOf(a.Object).String(), objmeta.IDOf(b.Object).String())
		})
		slices.Sort(impact.Digests)
		impact.Policies = slices.DeleteFunc(slices.Clone(selections), func(selection *flux.Selection) bool { return !entry.BansSelection(selection) })
		impacts[entry] = impact
	}
	return impacts
}

func (impact *Impact) count(user *User, obj *unstructured.Unstructured, uses []use, entry *guard.Poison) {
	var banned bool
	for _, use := range uses {
		if !entry.Matches(use.ref) {
			continue
		}
		banned = true
		if !slices.Contains(user.Banned, use.image) {
			user.Banned = append(user.Banned, use.image)
		}
		if digest := use.pulled; digest != "" && !slices.Contains(entry.Digests, digest) && !slices.Contains(impact.Digests, digest) {
			impact.Digests = append(impact.Digests, digest)
		}
	}
	if banned && obj.GetKind() == "Pod" {
		user.Pods++
	}
}
