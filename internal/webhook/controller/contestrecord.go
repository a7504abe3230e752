package controller

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// RecordContest notes on a contested object that its owner has tried to prune it.
func RecordContest(ctx context.Context, client *kube.Client, contest guard.Contest) error {
	return editRecord(ctx, client, contest.Object, func(*guard.Contest) *guard.Contest { return &contest })
}

// guardedID is false for the kinds that carry no record.
func guardedID(object objmeta.Ref) (objmeta.ID, bool) {
	for _, kind := range state.GuardedKinds() {
		if kind.Kind == object.Kind {
			return objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: object.Namespace, Name: object.Name}, true
		}
	}
	return objmeta.ID{}, false
}

// editRecord changes the contest on an object, where nil means none.
func editRecord(ctx context.Context, client *kube.Client, object objmeta.Ref, edit func(*guard.Contest) *guard.Contest) error {
	id, guarded := guardedID(object)
	if !guarded {
		return nil
	}
	obj, err := client.Get(ctx, id)
	if obj == nil {
		return err
	}
	_, err = client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) (err error) {
		var current *guard.Contest
		if contest, found := guard.RecordedContest(obj); found {
			current = &contest
		}
		var record []byte
		if wanted := edit(current); wanted != nil {
			record, err = json.Marshal(wanted.Record())
		}
		objmeta.SetAnnotation(obj, v1alpha1.ContestedByAnnotation, string(record))
		return err
	})
	return err
}
