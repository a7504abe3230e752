package survey

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Explanation says who manages one object, and on what evidence.
type Explanation struct {
	Object    objmeta.ID       `json:"object"`
	Ownership owners.Ownership `json:"verdict"`
	Claimants []Claimant       `json:"claimants"`
	// TransferredTo is the owner that a transfer named.
	TransferredTo objmeta.Ref `json:"transferredTo,omitzero"`
	Lock          *guard.Lock `json:"lock,omitempty"`
	Fields        []Fields    `json:"fields,omitempty"`
	Children      []Child     `json:"children,omitempty"`
}

// Claimant is a claim with the chain of owners above it, ending in a source.
type Claimant struct {
	owners.Claimant
	Chain []objmeta.Ref `json:"chain,omitempty"`
}

// Explain assesses an object. It reads one object for each link of a chain.
func (s *Survey) Explain(ctx context.Context, obj *unstructured.Unstructured) Explanation {
	assessment := s.examine(ctx, obj)
	e := Explanation{Object: objmeta.IDOf(obj), Ownership: assessment.Ownership, Claimants: []Claimant{}, Lock: guard.ReadLock(obj, s.tools)}
	e.TransferredTo, _ = owners.TransferOf(obj)
	for _, claimant := range assessment.Claimants {
		e.Claimants = append(e.Claimants, Claimant{claimant, s.chain(ctx, claimant)})
	}
	return e
}

// examine first reads the single owners that the lists did not cover.
func (s *Survey) examine(ctx context.Context, obj *unstructured.Unstructured) owners.Assessment {
	for _, claim := range s.tools.Claims(obj) {
		_, searched := s.Find(claim)
		switch {
		case searched || claim.IsCopied || claim.Owner.Name == "":
		case claim.Owner.Kind == flux.Helm:
			s.addRelease(ctx, claim.Owner)
		case claim.Verifiable():
			owner, read := s.read(ctx, claim)
			s.fetched[claim.Owner] = read
			if owner != nil {
				s.add(flux.ReadManager(owner))
			}
		}
	}
	assessment := s.assess(obj)
	var referenced bool
	for i, claimant := range assessment.Claimants {
		if claimant.Standing == owners.Unverified && claimant.APIVersion != "" {
			owner, read := s.read(ctx, claimant.Claim)
			if !read {
				continue
			}
			referenced, assessment.Claimants[i].Standing = true, owners.Active
			isReplaced := owner != nil && claimant.UID != "" && claimant.UID != owner.GetUID()
			if owner == nil || isReplaced {
				assessment.Claimants[i].Standing = owners.Gone
			}
		}
	}
	if referenced {
		assessment.Ownership = owners.OwnershipOf(obj, assessment.Claimants)
	}
	return assessment
}

// read returns a claim's owner if that is an object. read is false when it
// could not be looked for.
func (s *Survey) read(ctx context.Context, claim owners.Claim) (owner *unstructured.Unstructured, read bool) {
	id, isManager := flux.ManagerID(claim.Owner)
	if claim.APIVersion != "" {
		id.Group, id.Kind = claim.Group(), claim.Owner.Kind
	} else if !isManager || id.Namespace == "" {
		return nil, false
	}
	owner, err := s.client.Get(ctx, id)
	if err != nil {
		s.gap("could not read %s: %s", id, cause(err))
	}
	return owner, err == nil
}

func (s *Survey) chain(ctx context.Context, claimant owners.Claimant) []objmeta.Ref {
	if !claimant.Standing.Counts() {
		return nil
	}
	chain := []objmeta.Ref{claimant.Owner}
	for {
		owner, _ := s.read(ctx, claimant.Claim)
		if owner == nil {
			break
		}
		above := s.examine(ctx, owner).Claimants
		// A bootstrap Kustomization owns itself.
		i := slices.IndexFunc(above, func(c owners.Claimant) bool { return c.Standing.Counts() && !slices.Contains(chain, c.Owner) })
		if i < 0 {
			break
		}
		claimant = above[i]
		chain = append(chain, claimant.Owner)
	}
	for _, link := range slices.Backward(chain) {
		if m := s.managers[link]; m != nil && m.Source != (objmeta.Ref{}) {
			return append(chain, m.Source)
		}
	}
	return chain
}

// Fields is the fields of an object that one field manager has.
type Fields struct {
	Manager     string   `json:"manager"`
	Operation   string   `json:"operation"`
	Subresource string   `json:"subresource,omitempty"`
	Paths       []string `json:"paths"`
}

// FieldsOf reads an object's managedFields.
func FieldsOf(obj objmeta.Object) []Fields {
	var all []Fields
	for _, entry := range obj.GetManagedFields() {
		fields := Fields{Manager: entry.Manager, Operation: string(entry.Operation), Subresource: entry.Subresource, Paths: []string{}}
		var set fieldpath.Set
		if entry.FieldsV1 != nil && set.FromJSON(entry.FieldsV1.GetRawReader()) == nil {
			for path := range set.Leaves().All() {
				fields.Paths = append(fields.Paths, strings.TrimPrefix(path.String(), "."))
			}
		}
		slices.Sort(fields.Paths)
		all = append(all, fields)
	}
	return all
}

// Child is an object in a manager's inventory.
type Child struct {
	Object objmeta.ID `json:"object"`
	// AlsoListedBy names the other managers that list it.
	AlsoListedBy []objmeta.Ref `json:"alsoListedBy,omitempty"`
	Children     []Child       `json:"children,omitempty"`
}

// Children returns what a manager lists, and what the managers among that list.
func (s *Survey) Children(obj *unstructured.Unstructured) []Child {
	id := objmeta.IDOf(obj)
	if flux.IsManager(id) && s.managers[id.Ref()] == nil {
		s.add(flux.ReadManager(obj))
	}
	return s.children(id, map[objmeta.ID]bool{})
}

func (s *Survey) children(id objmeta.ID, drawn map[objmeta.ID]bool) []Child {
	m := s.managers[id.Ref()]
	if m == nil || m.ID != id || drawn[id] {
		return nil
	}
	drawn[id] = true
	var children []Child
	for childID := range m.Inventory.All() {
		child := Child{Object: childID}
		if !m.Remote {
			child.Children = s.children(childID, drawn)
			for _, other := range s.listing[childID] {
				if other != m {
					child.AlsoListedBy = append(child.AlsoListedBy, other.Ref())
				}
			}
		}
		children = append(children, child)
	}
	return children
}

// NameOf names a claimant, by its UID if its mark has nothing else.
func NameOf(c owners.Claimant) string {
	if c.Owner.Name == "" && c.UID != "" {
		return c.Owner.Kind + " with UID " + string(c.UID)
	}
	return c.Owner.String()
}
