package guard

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// hold keeps a hold in place until its locks go. Flux orphans the objects of a
// manager that is deleted while paused, so that is refused too.
func hold(req *Request) Verdict {
	if req.Old == nil || req.FieldManager == v1alpha1.FieldManager {
		return Verdict{}
	}
	record, err := v1alpha1.HoldOf(req.Old)
	if err != nil || len(record.Locks()) == 0 {
		return Verdict{} // an unreadable record must stay open to repair
	}
	breach := holdBreach(req, record)
	if breach == "" {
		return Verdict{}
	}

	var names []string
	var first owners.ID
	for _, encoded := range slices.Compact(slices.Sorted(slices.Values(record.Locks()))) {
		if id, err := owners.ParseInventoryID(encoded); err == nil {
			if names = append(names, id.String()); len(names) == 1 {
				first = id
			}
		}
	}
	return deny("%s is held for the lock on %s, so you cannot %s%s. To lift the lock: kubectl fluxguard unlock %s",
		req.ID, some(names, ", "), breach, undoHint(req), first.Target())
}

func holdBreach(req *Request, record v1alpha1.Hold) string {
	if req.New == nil {
		if record.Pause != nil {
			return "delete it"
		}
		return ""
	}
	differs := func(path ...string) bool {
		before, _, _ := unstructured.NestedString(req.Old.Object, path...)
		after, _, _ := unstructured.NestedString(req.New.Object, path...)
		return before != after
	}
	switch {
	case record.Pause != nil && isPaused(req.Old) && !isPaused(req.New):
		return "resume it"
	case differs("metadata", "labels", v1alpha1.HeldLabel),
		differs("metadata", "annotations", v1alpha1.HeldForAnnotation),
		record.Skip != nil && differs("metadata", "labels", owners.SkipKey):
		return "remove the hold"
	}
	return ""
}

func isPaused(obj *unstructured.Unstructured) bool {
	if kind, _ := owners.FindManagerKind(obj.GetKind()); kind.PauseAnnotation != "" {
		return obj.GetAnnotations()[kind.PauseAnnotation] == "disabled"
	}
	suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend")
	return suspended
}

// isHeld reports whether a write sets, keeps or lifts a hold.
func isHeld(req *Request) bool {
	return req.Old.GetLabels()[v1alpha1.HeldLabel] != "" || req.New.GetLabels()[v1alpha1.HeldLabel] != ""
}
