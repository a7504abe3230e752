package controller

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/state"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// reconcileContests records each stall on the contested object, because a
// retry overwrites the condition that shows it. It also wakes whichever side
// can go on, so that a move does not wait out Flux's retry intervals.
func (t *term) reconcileContests(ctx context.Context, _ all) (time.Time, error) {
	managers, err := t.State.Managers(ctx, guard.Cached)
	if err != nil {
		return time.Time{}, err
	}
	var errs []error
	recorded := t.State.Contests()
	for _, contest := range recorded {
		errs = append(errs, t.follow(ctx, contest, managers))
	}
	for _, m := range managers {
		for _, contest := range guard.ContestsOf(m) {
			if !m.Deleting && !slices.ContainsFunc(recorded, func(c guard.Contest) bool { return c.Object == contest.Object }) {
				errs = append(errs, t.open(ctx, contest))
			}
		}
	}
	return time.Time{}, errors.Join(errs...)
}

func (t *term) liveManager(ctx context.Context, ref owners.Ref) (*owners.Manager, error) {
	return t.State.Manager(ctx, owners.Claim{Owner: ref}, guard.Live)
}

func (t *term) open(ctx context.Context, contest guard.Contest) error {
	claimant, err := t.liveManager(ctx, contest.Claimant)
	if err != nil || claimant == nil || claimant.Ready {
		return err
	}
	recorded, err := editRecord(ctx, t.Client, contest.Object, func(current *guard.Contest) *guard.Contest {
		if current != nil {
			return current
		}
		return &contest
	})
	if err != nil || !recorded {
		return err
	}
	// An owner whose prune was refused before it was named may let go now.
	owner, err := t.liveManager(ctx, contest.Owner)
	if err != nil || owner == nil || owner.Failure == "" || guard.IsStalled(owner) {
		return err
	}
	return t.Client.RequestReconcile(ctx, contest.Owner)
}

func (t *term) follow(ctx context.Context, contest guard.Contest, managers []*owners.Manager) error {
	find := func(ref owners.Ref) *owners.Manager {
		if i := slices.IndexFunc(managers, func(m *owners.Manager) bool { return m.Ref() == ref }); i >= 0 {
			return managers[i]
		}
		return nil
	}
	waiting := func(m *owners.Manager) bool { return m != nil && !m.Ready && !m.Deleting }
	if waiting(find(contest.Claimant)) {
		owner := find(contest.Owner)
		if free := contest.LetGo || owner != nil && (owner.Deleting || owner.WaitsFor(contest.Claimant, managers)); !free || t.nudged[contest.Object] {
			return nil
		}
		err := t.Client.RequestReconcile(ctx, contest.Claimant)
		t.nudged[contest.Object] = err == nil
		return err
	}

	claimant, err := t.liveManager(ctx, contest.Claimant)
	if err != nil || waiting(claimant) {
		return err
	}
	delete(t.nudged, contest.Object)
	cleared, err := editRecord(ctx, t.Client, contest.Object, func(current *guard.Contest) *guard.Contest {
		if current != nil && current.Claimant == contest.Claimant {
			return nil
		}
		return current
	})
	errs := []error{err}
	for _, m := range managers {
		if cleared && !guard.IsStalled(m) && strings.Contains(m.Failure, contest.Claimant.String()) {
			errs = append(errs, t.Client.RequestReconcile(ctx, m.Ref()))
		}
	}
	return errors.Join(errs...)
}

// RecordLetGo notes on a contested object that its owner has tried to prune it.
func RecordLetGo(ctx context.Context, client *kube.Client, contest guard.Contest) error {
	_, err := editRecord(ctx, client, contest.Object, func(*guard.Contest) *guard.Contest { return &contest })
	return err
}

// editRecord changes the contest on an object, where nil means none. It leaves
// alone the kinds that carry no record.
func editRecord(ctx context.Context, client *kube.Client, object owners.Ref, edit func(*guard.Contest) *guard.Contest) (changed bool, err error) {
	for _, kind := range state.GuardedKinds() {
		if kind.Kind != object.Kind {
			continue
		}
		obj, err := client.Get(ctx, owners.ID{Group: kind.Group, Kind: kind.Kind, Namespace: object.Namespace, Name: object.Name})
		if obj == nil {
			return false, err
		}
		after, err := client.Mutate(ctx, obj, func(obj *unstructured.Unstructured) (err error) {
			var current *guard.Contest
			if contest, found := guard.RecordedContest(obj); found {
				current = &contest
			}
			var record []byte
			if wanted := edit(current); wanted != nil {
				record, err = json.Marshal(wanted.Record())
			}
			kube.SetAnnotation(obj, v1alpha1.ContestedByAnnotation, string(record))
			return err
		})
		return err == nil && after.GetResourceVersion() != obj.GetResourceVersion(), err
	}
	return false, nil
}
