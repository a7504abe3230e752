package poison

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Running is a banned image that a workload has, in its template or in its Pods.
type Running struct {
	Workload objmeta.ID `json:"workload"`
	Image    string     `json:"image"`
	// Entry is the name of the PoisonImage.
	Entry string `json:"entry"`
	Pods  int    `json:"pods"`
	// IsReplaced is true if the workload's own template no longer has the image, which only its old Pods still run.
	IsReplaced bool `json:"replaced,omitempty"`
}

// Census finds the banned images among the workloads that it is shown.
type Census struct {
	list  *guard.PoisonList
	kinds kinds.Extra
	// namespaces has the labels of each.
	namespaces map[string]map[string]string
	family     family
	found      map[types.UID][]Running
}

// NewCensus takes the entries, the user's own kinds, and the labels of each Namespace.
func NewCensus(entries []*guard.Poison, extra kinds.Extra, namespaces map[string]map[string]string) *Census {
	return &Census{guard.NewPoisonList(entries), extra, namespaces, newFamily(), map[types.UID][]Running{}}
}

// Concerns tells [kube.Client.EachWorkload] which workloads [Census.Add] needs whole.
func (c *Census) Concerns() func(image string) bool { return concerns(c.list) }

// Add looks at one workload. One that is not whole only shows what controls it.
func (c *Census) Add(obj objmeta.Object) {
	c.family.add(obj)
	workload, isWhole := obj.(*unstructured.Unstructured)
	if !isWhole || finished(workload) {
		return
	}
	for _, use := range usesOf(workload, c.kinds) {
		c.addUse(workload, use)
	}
}

// Running returns each banned image once for each top-level workload, in order.
func (c *Census) Running() []Running {
	pods, isInTemplate := map[Running]int{}, map[Running]bool{}
	for uid, found := range c.found {
		for _, running := range found {
			running.Workload = c.family.ids[c.family.top(uid)]
			isInTemplate[running] = isInTemplate[running] || c.family.top(uid) == uid || !c.kinds.Of(running.Workload.GroupKind()).HasImages()
			count := pods[running]
			if c.family.ids[uid].Kind == "Pod" {
				count++
			}
			pods[running] = count
		}
	}
	all := slices.SortedFunc(maps.Keys(pods), func(a, b Running) int {
		return cmp.Or(cmp.Compare(a.Workload.String(), b.Workload.String()), cmp.Compare(a.Image, b.Image))
	})
	for i, running := range all {
		all[i].Pods, all[i].IsReplaced = pods[running], !isInTemplate[running]
	}
	return all
}

// AddSource looks at the chart or the artifact that an OCIRepository has resolved to.
func (c *Census) AddSource(source *unstructured.Unstructured) {
	repository, _, _ := flux.ArtifactOf(source)
	revision := flux.StatusOf(source).Artifact.Revision
	if strings.Contains(revision, "@") {
		revision = ":" + revision
	} else {
		revision = "@" + revision
	}
	if ref, err := guard.ParseReference(repository + revision); err == nil { // It fails for a source that has fetched nothing.
		c.family.add(source)
		c.addUse(source, use{image: repository + revision, ref: ref})
	}
}

func (c *Census) addUse(workload *unstructured.Unstructured, use use) {
	entries := c.list.Matching(use.ref, time.Now())
	i := slices.IndexFunc(entries, func(e *guard.Poison) bool { return e.AppliesIn(c.namespaces[workload.GetNamespace()]) })
	if known := c.found[workload.GetUID()]; i >= 0 && !slices.ContainsFunc(known, func(r Running) bool { return r.Image == use.image }) {
		c.found[workload.GetUID()] = append(known, Running{Image: use.image, Entry: entries[i].Name})
	}
}
