package poison

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Exposure is all that runs a banned image, or is about to.
type Exposure struct {
	Items []Exposed `json:"items"`
	// Gaps says what could not be read. With any, no items does not mean that the cluster is clean.
	Gaps []string `json:"gaps,omitempty"`
}

// Exposed is a banned image of a workload, and where to change it.
type Exposed struct {
	Running
	Manager objmeta.Ref `json:"manager,omitzero"`
	// Source and Path are those of the Kustomization that applies the workload or its manager. Without one, Source is the manager's own.
	Source objmeta.Ref `json:"source,omitzero"`
	Path   string      `json:"path,omitempty"`
}

// FindExposure looks in one namespace or, if that is empty, in all.
func FindExposure(ctx context.Context, c *verb.Cluster, namespace string) (*Exposure, error) {
	c.Rediscover() // A kind that the cache lacks would pass for clean.
	entries, malformed, err := readEntries(ctx, c)
	if err != nil {
		return nil, err
	}
	exposure, reader := &Exposure{Items: []Exposed{}, Gaps: malformed}, &reader{Cluster: c, only: namespace}
	if len(entries) == 0 {
		return exposure, nil
	}
	census := NewCensus(entries, c.ImageKinds, reader.namespaceLabels(ctx, entries))
	reader.eachWorkload(ctx, census.list, census.Add, reader.wholeObjects(flux.SourceID(objmeta.Ref{Kind: flux.OCIRepository}).GroupKind(), census.AddSource))
	if len(reader.gaps) > 0 {
		exposure.Gaps = append(exposure.Gaps, "could not list everywhere: "+strings.Join(reader.gaps, ", "))
	}
	read := map[objmeta.ID]*unstructured.Unstructured{}
	get := func(id objmeta.ID) *unstructured.Unstructured {
		if _, isRead := read[id]; !isRead {
			read[id], _ = c.Client.Get(ctx, id) // Without it, the finding only has less detail.
		}
		return read[id]
	}
	for _, running := range census.Running() {
		exposed := Exposed{Running: running}
		exposed.trace(get, c.Tools)
		exposure.Items = append(exposure.Items, exposed)
	}
	return exposure, ctx.Err()
}

// trace follows the workload's managers up to the first Kustomization.
func (e *Exposed) trace(get func(objmeta.ID) *unstructured.Unstructured, tools owners.Tools) {
	obj := get(e.Workload)
	for depth := 0; obj != nil && depth < 8; depth++ { // Managers can apply each other.
		claims := slices.DeleteFunc(tools.Claims(obj), func(claim owners.Claim) bool { return claim.IsCopied })
		if len(claims) == 0 {
			return
		}
		e.Manager = cmp.Or(e.Manager, claims[0].Owner)
		id, isManager := flux.ManagerID(claims[0].Owner)
		if !isManager {
			return
		}
		if obj = get(id); obj == nil {
			return
		}
		e.Source = cmp.Or(flux.ReadManager(obj).Source, e.Source)
		if id.Kind == flux.Kustomization {
			e.Path, _, _ = unstructured.NestedString(obj.Object, "spec", "path")
			return
		}
	}
}
