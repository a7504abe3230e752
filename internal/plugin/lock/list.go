package lock

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Listing is every lock and protection that the user can see.
type Listing struct {
	Items []Row `json:"items"`
	// Gaps says what could not be read.
	Gaps        []string            `json:"gaps,omitempty"`
	Protections []*guard.Protection `json:"protections,omitempty"`
	// Resuming are unlocked, and stay paused until their parents have applied them.
	Resuming []objmeta.ID `json:"resuming,omitempty"`
	FluxV1   []FluxV1Lock `json:"fluxV1Leftovers,omitempty"`
}

// Row is a lock with its holds.
type Row struct {
	*guard.Lock
	Expired bool    `json:"expired,omitempty"`
	Paused  []Pause `json:"paused,omitempty"`
	// Skipped are the objects that their Kustomizations pass over.
	Skipped []objmeta.ID `json:"skipped,omitempty"`
}

// FluxV1Lock is an annotation of Flux v1, which nothing enforces, and the command that replaces it.
type FluxV1Lock struct {
	Object  objmeta.ID `json:"object"`
	Command string     `json:"command"`
}

// List looks through every kind, in one namespace or, if that is empty, in all.
func List(ctx context.Context, c *verb.Cluster, namespace string) (*Listing, error) {
	isConfined := parallel.Start(func() (bool, error) { return namespace == "" && !c.MayListEverywhere(ctx), nil })
	served, gaps, err := c.Kinds()
	if err != nil {
		return nil, err
	}
	// One refusal spares a tenant that of every kind.
	if confined, _ := isConfined(); confined {
		namespace, gaps = c.Namespace, append(gaps, "you may not list in all namespaces, so this shows only "+c.Namespace)
	}
	managers := sync.OnceValue(func() *survey.Survey {
		managers, _ := survey.Take(ctx, c.Client, c.Tools, survey.Options{Namespace: namespace}) // without them, a pause only has less detail
		return managers
	})
	objects, unreadable, err := scan(ctx, c.Client, served, namespace, sync.OnceFunc(func() { go managers() }))
	if err != nil {
		return nil, err
	}
	if n := len(unreadable); n > 0 {
		gaps = append(gaps, fmt.Sprintf("could not list %s, such as %s", text.Count(n, "kind"), strings.Join(unreadable[:min(n, 3)], ", ")))
	}
	listing := listingOf(objects, c.Tools, namespace, managers)
	listing.Gaps = gaps
	return listing, nil
}

// ListingOf is [List] for objects that are read already. Its pauses do not say how far they reach.
func ListingOf(objects []objmeta.Object, tools owners.Tools, namespace string) *Listing {
	return listingOf(objects, tools, namespace, func() *survey.Survey { return nil })
}

// listingOf sorts objects into a listing. Those outside the namespace count only as the holds of locks inside it.
func listingOf(objects []objmeta.Object, tools owners.Tools, namespace string, managers func() *survey.Survey) *Listing {
	inScope := func(id objmeta.ID) bool { return namespace == "" || id.Home() == namespace }
	listing := &Listing{Items: []Row{}}
	held := map[flux.HoldCause][]objmeta.Object{}
	var locks []*guard.Lock
	for _, obj := range objects {
		id := objmeta.IDOf(obj)
		holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
		causes := holds.Causes()
		for _, cause := range causes {
			held[cause] = append(held[cause], obj)
		}
		if holds.Resume != nil && slices.ContainsFunc(causes, func(r flux.HoldCause) bool { return inScope(r.Object) }) {
			listing.Resuming = append(listing.Resuming, id)
		}
		if !inScope(id) {
			continue
		}
		if protection := guard.ReadProtection(obj, tools); protection != nil {
			listing.Protections = append(listing.Protections, protection)
		}
		if lock := guard.ReadLock(obj, tools); lock != nil {
			locks = append(locks, lock)
		} else if old, found := fluxV1LockOf(obj); found {
			listing.FluxV1 = append(listing.FluxV1, old)
		}
	}

	for _, lock := range locks {
		row, cause := Row{Lock: lock, Expired: !lock.Active(time.Now())}, hold.ForLock(lock.Object)
		for _, obj := range held[cause] {
			switches := hold.HeldFor(obj, cause)
			if switches.Has(flux.Skip) {
				row.Skipped = append(row.Skipped, objmeta.IDOf(obj))
			}
			if switches.Has(flux.Pause) {
				row.Paused = append(row.Paused, pauseOf(objmeta.IDOf(obj), managers()))
			}
		}
		listing.Items = append(listing.Items, row)
	}
	return listing
}

func fluxV1LockOf(obj objmeta.Object) (FluxV1Lock, bool) {
	id, annotations := objmeta.IDOf(obj), obj.GetAnnotations()
	command := "kubectl fluxguard lock " + id.Target()
	if reason := cmp.Or(annotations["fluxcd.io/locked_msg"], annotations["flux.weave.works/locked_msg"]); reason != "" {
		command += " -m '" + strings.ReplaceAll(reason, "'", `'\''`) + "'"
	}
	return FluxV1Lock{id, command}, annotations["fluxcd.io/locked"] == "true" || annotations["flux.weave.works/locked"] == "true"
}
