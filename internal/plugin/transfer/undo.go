package transfer

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/transfer"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Undo calls a transfer off. Unless force is set, it refuses while that would let an old owner delete the object.
func Undo(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured, force bool) (*verb.Result, error) {
	managers, err := c.Managers(ctx)
	if err != nil {
		return nil, err
	}
	assessment := c.Tools.Assess(obj, managers)
	if named, transferred := owners.TransferOf(obj); transferred && !force {
		// An old owner that has dropped a Namespace may still be waiting to prune what is in it.
		if err := checkNobodyPrunes(append(otherOwners(assessment, named), owners.OldOwnersOf(obj)...), managers.Manager); err != nil {
			return nil, err
		}
	}
	result, err := end(ctx, c, obj, "is no longer transferred", func(*unstructured.Unstructured) {})
	if result != nil && c.Writes() {
		c.Wake(ctx, result, otherOwners(assessment, objmeta.Ref{})...)
	}
	return result, err
}

func checkNobodyPrunes(oldOwners []objmeta.Ref, manager func(objmeta.Ref) *flux.Manager) error {
	for _, ref := range oldOwners {
		if old := manager(ref); old != nil && guard.WasRefusedDeletion(old) {
			return fmt.Errorf("%s is waiting to prune, and only the transfer keeps it from deleting this: "+
				"put it back into those manifests first, or pass --force", ref)
		}
	}
	return nil
}

// end removes an object's transfer, if it has one, and lifts its holds. It makes a further change in the same write.
func end(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured, action string, change func(*unstructured.Unstructured)) (*verb.Result, error) {
	cause := hold.ForTransfer(objmeta.IDOf(obj))
	_, transferred := owners.TransferOf(obj)
	liftsHolds := transferred && c.Writes()
	var held []*unstructured.Unstructured
	if liftsHolds {
		var err error
		if held, err = findHolds(ctx, c, obj); err != nil {
			return nil, err
		}
	}
	ended, err := c.Write(ctx, obj, func(obj *unstructured.Unstructured) error {
		// A hold of format 1 has no record, and shows only while the transfer does. So it goes in this write.
		if liftsHolds {
			obj.Object = hold.Without(obj, cause).Object
		}
		change(obj)
		return transfer.Edit(objmeta.Ref{}, nil)(obj)
	})
	if err != nil {
		return nil, err
	}
	result := &verb.Result{Object: ended, Action: action}
	if !liftsHolds {
		return result, nil
	}
	outcome, err := c.Holds("lifting holds").Follow(ctx, cause, held, hold.WaitOptions{})
	result.AddOrphans(outcome.Orphans)
	return result, err
}
