package drift

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// result is what the comparison of one object found.
type result struct {
	drift, pending *Finding
	skipped        string
	// optOuts are the switches that someone has set by hand.
	optOuts []compare.Difference
	err     error
	// cleanAt is the resourceVersion at which there was nothing to report.
	cleanAt string
	// unwatched is true while the cluster lacks the kind: no event will tell of the object.
	unwatched bool
}

func (c *Checker) compare(ctx context.Context, pair *desired.Pair) result {
	optOuts := slices.DeleteFunc(pair.AddedOptOuts(), func(d compare.Difference) bool { return !c.isPerson(d.Writer) })
	pair.IsOptedOutByHand = len(optOuts) > 0
	switch ignored := pair.WhyDriftIsIgnored(); {
	case pair.Err != nil:
		return result{skipped: "it could not be read", err: pair.Err}
	case ignored != "":
		return result{skipped: ignored}
	case pair.Live == nil:
		return resultOfMissing(pair)
	case pair.Encrypted:
		found := resultOf(pair, optOuts, nil)
		found.skipped, found.optOuts = "it is encrypted with SOPS", optOuts
		return found
	}
	differences, dryRunErr := c.differences(ctx, pair)
	for _, leftover := range c.leftovers(ctx, pair) {
		if !slices.ContainsFunc(differences, func(d compare.Difference) bool { return d.Pointer == leftover.Pointer }) {
			differences = append(differences, leftover)
		}
	}
	// An opt-out is reported even where an ignore rule or a hold would hide it.
	differences = slices.DeleteFunc(differences, func(d compare.Difference) bool {
		return slices.ContainsFunc(optOuts, func(optOut compare.Difference) bool { return optOut.Pointer == d.Pointer })
	})
	found := resultOf(pair, slices.Concat(optOuts, differences), dryRunErr)
	found.optOuts = optOuts
	return found
}

// resultOfMissing returns the result for an object that does not exist. That is drift,
// unless a change that is not applied yet may have added the object.
func resultOfMissing(pair *desired.Pair) result {
	m := pair.Manager
	missing := &Finding{Object: shownID(m, pair.ID), Missing: true}
	mayHaveNewInputs := m.MayHaveNewInputs && !m.FromPath
	mayBeBehind := m.Pending != "" || mayHaveNewInputs
	if mayBeBehind && !m.Inventory.Lists(pair.ID) {
		return result{pending: missing}
	}
	if mayHaveTTL(pair.Object) {
		return result{skipped: "it is gone, as a Job with ttlSecondsAfterFinished is once it has run"}
	}
	return result{drift: missing}
}

func mayHaveTTL(object *desired.Object) bool {
	if object.ID.Group != "batch" || object.ID.Kind != "Job" {
		return false
	}
	if object.Wanted == nil {
		return true
	}
	_, found, _ := unstructured.NestedFieldNoCopy(object.Wanted.Object, "spec", "ttlSecondsAfterFinished")
	return found
}

// differences compares locally, and confirms what that finds with a dry-run.
// If the dry-run fails, it returns the local differences with the error.
func (c *Checker) differences(ctx context.Context, pair *desired.Pair) (_ []compare.Difference, dryRunErr error) {
	fieldManager := pair.Manager.FieldManager
	withoutNoise := func(all []compare.Difference) []compare.Difference {
		return slices.DeleteFunc(all, func(d compare.Difference) bool { return c.isNoise(ctx, pair, d) })
	}
	if pair.Wanted == nil {
		return withoutNoise(compare.Foreign(pair.Live, fieldManager)), nil
	}
	local := withoutNoise(compare.Local(pair.Wanted, pair.Live, compare.Options{FieldManager: fieldManager, Applied: pair.WasApplied()}))
	// No dry-run shows a field that someone else has added.
	foreign := slices.DeleteFunc(slices.Clone(local), func(d compare.Difference) bool { return !d.Foreign })
	if len(foreign) == len(local) {
		return local, nil
	}

	c.dryRuns.Add(1)
	applied, err := c.cluster.DryRunApply(ctx, pair.Kind, pair.Wanted, fieldManager)
	if err != nil {
		for i, d := range local {
			// What only the manager wrote, and no longer wants, may be a CRD's default.
			mayBeDefault := d.Atomic && d.Wanted == nil && d.Writer.Manager == fieldManager
			local[i].Doubtful = d.Doubtful || mayBeDefault
		}
		return local, err
	}
	// Controllers write all the time. Against an older live object, the dry-run would show their writes as differences.
	if applied.GetResourceVersion() != pair.Live.GetResourceVersion() {
		if newer, err := c.cluster.Read(ctx, pair.Kind, pair.ID); err == nil {
			pair.Live = newer
		}
	}
	return append(c.withoutMutations(ctx, pair, withoutNoise(compare.Exact(applied, pair.Live))), foreign...), nil
}

// resultOf sorts an object's differences into drift and pending changes.
func resultOf(pair *desired.Pair, differences []compare.Difference, dryRunErr error) result {
	if len(differences) == 0 {
		return result{cleanAt: pair.Live.GetResourceVersion()}
	}
	unconfirmed, code := whyUnconfirmed(dryRunErr)
	unconfirmed = pair.Manager.Secrets.Text(unconfirmed)

	var found result
	id := shownID(pair.Manager, pair.ID)
	drift, pending := Finding{Object: id}, Finding{Object: id}
	for _, d := range differences {
		if d.Doubtful {
			found.skipped = "only a dry-run could tell its differences from the server's own: " + unconfirmed
			continue
		}
		finding := &drift
		if isPending(pair, d) {
			finding = &pending
		}
		finding.Fields = append(finding.Fields, fieldOf(pair, d))
		if !d.Foreign {
			finding.Unconfirmed, finding.Code = unconfirmed, code
		}
	}
	if len(drift.Fields) > 0 {
		found.drift, found.skipped = &drift, ""
	}
	if len(pending.Fields) > 0 {
		found.pending = &pending
	}
	return found
}

func whyUnconfirmed(dryRunErr error) (string, guard.Code) {
	switch {
	case dryRunErr == nil:
		return "", ""
	case kube.LacksRight(dryRunErr):
		return "you may not patch it, which a dry-run needs", ""
	}
	refusal := live.RefusalOf(dryRunErr)
	return "the dry-run was refused: " + refusal.Message, refusal.Code
}

// isPending reports whether a change that is not applied yet accounts for a difference.
// That needs the field to be as the manager left it: nobody else has written it since.
func isPending(pair *desired.Pair, d compare.Difference) bool {
	m := pair.Manager
	if d.Foreign || m.FromPath || pair.Wanted == nil || pair.IsSkipped() {
		return false
	}
	isManagers := d.Writer.Manager == m.FieldManager
	if m.Pending != "" {
		isNotAdoptedYet := !m.IsHelm() && !m.Inventory.Lists(pair.ID)
		return isManagers || d.Writer.Manager == "" || isNotAdoptedYet
	}
	// Someone can reorder a list without taking a field from its manager.
	wanted, _ := d.Wanted.([]any)
	items, _ := d.Live.([]any)
	mayBeReordered := len(wanted) > 1 && len(wanted) == len(items)
	isAsApplied := isManagers && d.Writer.Applied && pair.HasManagersMarks()
	return m.MayHaveNewInputs && isAsApplied && !mayBeReordered
}
