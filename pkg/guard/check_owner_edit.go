package guard

import (
	"context"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// judgeEdit is the part of checkOwner for an update that adds no claim. It refuses anyone but the
// owner a write that removes the owner's marks, or changes a field that the owner applies (EditByNonOwner).
// While a person has suspended the owner, anyone may edit.
func (g *Guard) judgeEdit(ctx context.Context, req *review) (Verdict, error) {
	// All instances of a tool share a field manager. A write that adds no claim is taken to be from the instance in question.
	isFrom := func(manager objmeta.Ref) bool {
		tool, _ := g.Tools.Find(manager.Kind)
		return tool.WritesAs(req.writer())
	}
	newOwner, transferred := owners.TransferOf(req.Old)
	isFromNewOwner := transferred && isFrom(newOwner)
	if isFromNewOwner || owners.IsShared(req.Old) {
		return Verdict{}, nil
	}
	moves, err := g.movesWithNamespace(ctx, req.Old, isFrom)
	if moves || err != nil {
		return Verdict{}, err
	}

	for _, claim := range req.before.claims() {
		isFromOwner := isFrom(claim.Owner) || slices.Contains(claim.FieldManagers, req.writer())
		replacesBootstrap := isFrom(objmeta.Ref{Kind: flux.FluxInstance}) && isPlannedTakeover(flux.FluxInstance, claim, req.Old, objmeta.Ref{})
		if isFromOwner || replacesBootstrap {
			continue
		}
		change := changeAgainst(req, claim)
		if change == "" {
			continue
		}
		owner, err := g.activeClaim(ctx, req.ID, claim)
		if err != nil {
			return Verdict{}, err
		}
		if owner == nil || owner.hasDropped(req.Old) || owner.isSuspended() {
			continue
		}
		// Flux Operator removes the old marks in a write of its own, which does not name the ResourceSet.
		deadlocked, err := g.waitsForWriter(ctx, owner, isFrom)
		if err != nil {
			return Verdict{}, err
		}
		if deadlocked {
			continue
		}
		return deny(CodeEditByNonOwner, "%s is owned by %s, so %s may not %s. Change it through its owner, or let several write it: kubectl fluxguard share %s",
			req.ID, owner.Owner, quoteIfNeeded(req.User.Username), change, req.ID.Target()), nil
	}
	return Verdict{}, nil
}

// changeAgainst says what an update takes from a claim's owner, such as "remove its marks". It is empty if that is nothing.
func changeAgainst(req *review, claim owners.Claim) string {
	if len(claim.Marks) > 0 && !slices.ContainsFunc(req.after.claims(), claim.SameOwner) {
		return "remove its marks"
	}
	return describeChanges(takenFields(req, claim.FieldManagers))
}

// YieldingWriters is a regular expression for the field managers from which anyone
// may take a field. Flux folds kubectl's entries into its own.
const YieldingWriters = "^(kubectl-|before-first-apply$|fluxguard$|kube-)"

// takenFields returns the fields that an update takes from some field managers.
// The API server has worked that out: it moves each changed field to the writer.
func takenFields(req *review, fieldManagers []string) []string {
	fieldManagers = slices.DeleteFunc(slices.Clone(fieldManagers), regexp.MustCompile(YieldingWriters).MatchString)
	var taken []string
	fieldsOf(req.Old, fieldManagers).Difference(fieldsOf(req.New, fieldManagers)).Leaves().Iterate(func(path fieldpath.Path) {
		field := strings.TrimPrefix(path.String(), ".")
		isOurKey := strings.Contains(field, "."+v1alpha1.Group+"/")
		if field != "spec.suspend" && !isOurKey {
			taken = append(taken, field)
		}
	})
	return taken
}

// fieldsOf returns what managedFields list for some field managers.
func fieldsOf(obj *unstructured.Unstructured, fieldManagers []string) *fieldpath.Set {
	all := &fieldpath.Set{}
	for _, entry := range obj.GetManagedFields() {
		if slices.Contains(fieldManagers, entry.Manager) {
			all = all.Union(fieldsIn(entry))
		}
	}
	return all
}

// fieldsIn returns no fields for an entry that cannot be read.
func fieldsIn(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := &fieldpath.Set{}
	if entry.FieldsV1 == nil {
		return fields
	}
	if err := fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
		return &fieldpath.Set{}
	}
	return fields
}

// waitsForWriter is waitsFor, for any manager that is applying and may have sent the write.
func (g *Guard) waitsForWriter(ctx context.Context, owner *activeClaim, isFrom func(objmeta.Ref) bool) (bool, error) {
	if owner.manager == nil {
		return false, nil
	}
	managers, err := g.Cluster.Managers(ctx, Cached)
	return slices.ContainsFunc(managers, func(m *flux.Manager) bool {
		return m.Applying && isFrom(m.Ref()) && owner.manager.WaitsFor(m.Ref(), managers)
	}), err
}
