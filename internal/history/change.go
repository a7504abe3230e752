package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// changePrefix starts the name of each fact whose author comes from a review.
const changePrefix = "change-"

// Change is what the webhook has seen happen to an object in the cluster.
type Change struct {
	// Before is nil for a create, and After for a delete.
	Before, After *unstructured.Unstructured
	// Version is the resourceVersion at which the change showed.
	Version string
}

// OfChange returns the fact of a change. Only the user and the field manager come from the review that claims the change.
// The fact has the same name whoever claims it, so that [Store.Add] notices a second claim.
func (t Topic) OfChange(change Change, user guard.User, fieldManager string, tools owners.Tools) (Fact, bool) {
	obj := cmp.Or(change.After, change.Before)
	fact, found := t.Of(&guard.Request{ID: objmeta.IDOf(obj), Old: change.Before, New: change.After, User: user, FieldManager: fieldManager}, tools)
	sum := sha256.Sum256(fmt.Append(nil, obj.GetUID(), "/", change.Version, "/", t.State(change.Before), "/", t.State(change.After)))
	fact.Name = fmt.Sprintf("%s%x", changePrefix, sum[:10])
	return fact, found
}
