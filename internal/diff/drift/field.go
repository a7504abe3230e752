package drift

import (
	"reflect"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
)

// fieldOf returns a difference in an object for the report, with secret values hidden.
func fieldOf(pair *desired.Pair, d compare.Difference) Field {
	isContent := !strings.HasPrefix(d.Pointer, "/metadata/") && d.Pointer != "/type"
	mayShowContent := isContent || redact.IsCopy([]any{d.Wanted, d.Live})
	field := newField(d, pair.Manager.Secrets, pair.IsSecret() && mayShowContent)
	if pair.Wanted == nil {
		field.Change = Edited
	}
	return field
}

func newField(d compare.Difference, secrets *redact.Values, isSecret bool) Field {
	field := Field{Path: secrets.Text(d.Path), Change: Changed, Wanted: d.Wanted, Live: d.Live, Writer: d.Writer.Manager, Time: d.Writer.Time}
	switch {
	case d.Wanted == nil:
		field.Change = Added
	case d.Live == nil:
		field.Change = Removed
	}
	if isSecret || secrets.In(d.Wanted) || secrets.In(d.Live) {
		for _, value := range []*any{&field.Wanted, &field.Live} {
			if *value != nil {
				*value = redact.Hidden
			}
		}
	}
	wanted, isWantedList := field.Wanted.([]any)
	items, isLiveList := field.Live.([]any)
	if isWantedList && isLiveList {
		field.AddedItems, field.RemovedItems = without(items, wanted), without(wanted, items)
	}
	return field
}

// without returns items minus others. An item that others has once is removed once.
func without(items, others []any) []any {
	items = slices.Clone(items)
	for _, other := range others {
		if i := slices.IndexFunc(items, func(item any) bool { return reflect.DeepEqual(item, other) }); i >= 0 {
			items = slices.Delete(items, i, i+1)
		}
	}
	return items
}
