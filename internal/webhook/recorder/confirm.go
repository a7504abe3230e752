package recorder

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/panics"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

const (
	// readTimeout is the longest that reading an object may delay the answer to a review.
	readTimeout = time.Second
	// commitTimeout is how long other webhooks and etcd may take over a write that this one has admitted.
	commitTimeout = 10 * time.Second
)

var errNotCommitted = errors.New("the write was not committed")

// claim is what a review says is about to happen. Anything that reaches the webhook's port can send
// one, so a claim becomes a fact only once the object has been seen to make that very change.
type claim struct {
	*guard.Request
	topic history.Topic

	resource dynamic.ResourceInterface
	// options select the object, from the version at which before was read.
	options metav1.ListOptions
	// before is the object as the cluster had it during the review, or nil.
	before *unstructured.Unstructured
}

// Admitted takes a write that is no dry-run, before the review is answered. If the write would be a fact, Admitted
// reads the object as it still is, and then watches in the background whether the write is committed.
func (r *Recorder) Admitted(topic history.Topic, req *guard.Request) {
	claimed, found := topic.Of(req, r.tools)
	if !found || !r.reserve(r.recording, claimed) {
		return
	}
	c := &claim{Request: req, topic: topic}
	err := r.readBefore(c)
	r.inSlot(r.recording, claimed, func() {
		var change history.Change
		if err == nil {
			change, err = c.awaitCommit(r.life)
		}
		switch {
		case errors.Is(err, errNotCommitted):
		case apierrors.IsForbidden(err):
			r.drop(claimed, unconfirmed, err)
			// The webhook may not read this kind. An Event is only a hint, so it needs no proof, but then it names nobody.
			claimed.User, claimed.Manager, claimed.Unverified = "", "", true
			r.leaveEvent(claimed)
		case err != nil:
			r.drop(claimed, unconfirmed, err)
		default:
			if fact, found := topic.OfChange(change, req.User, req.FieldManager, r.tools); found {
				fact.Time = claimed.Time
				r.publish(r.withManager(fact, req.New == nil))
			}
		}
	})
}

// readBefore returns errNotCommitted if the object is not as the review says. The API server then sends another review, or none.
func (r *Recorder) readBefore(c *claim) (err error) {
	defer panics.Catch(&err)
	ctx, cancel := context.WithTimeout(r.life, readTimeout)
	defer cancel()
	if c.resource, err = r.client.Resource(c.ID.GroupKind(), c.ID.Namespace); err != nil {
		return err
	}
	c.options.FieldSelector = fields.OneTermEqualSelector("metadata.name", c.ID.Name).String()
	list, err := c.resource.List(ctx, c.options)
	if err != nil {
		return err
	}
	if c.options.ResourceVersion = list.GetResourceVersion(); len(list.Items) > 0 {
		c.before = &list.Items[0]
	}
	if !c.shows(c.before, c.Old) {
		return errNotCommitted
	}
	if isUpdate := c.Old != nil && c.New != nil; isUpdate && c.before.GetResourceVersion() != c.Old.GetResourceVersion() {
		return errNotCommitted
	}
	return nil
}

// shows reports whether an object of the cluster is in the state of a claimed one. Either may be nil.
func (c *claim) shows(seen, claimed *unstructured.Unstructured) bool {
	if seen == nil || claimed == nil {
		return seen == claimed
	}
	return seen.GetUID() == claimed.GetUID() && c.topic.State(seen) == c.topic.State(claimed)
}

// awaitCommit takes the object's next version for a create or an update: one that has lost to another write
// is admitted again, and must count once. A delete may first wait for finalizers.
func (c *claim) awaitCommit(ctx context.Context) (history.Change, error) {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	events, err := c.resource.Watch(ctx, c.options)
	if err != nil {
		return history.Change{}, err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		seen, _ := event.Object.(*unstructured.Unstructured)
		if seen == nil || event.Type == watch.Error {
			break
		}
		change, isGone := history.Change{Before: c.before, Version: seen.GetResourceVersion()}, event.Type == watch.Deleted
		switch {
		case c.New == nil && (isGone || seen.GetDeletionTimestamp() != nil && c.topic.State(seen) == ""):
			return change, nil
		case c.New == nil && c.shows(seen, c.Old):
		case !isGone && c.shows(seen, c.New):
			change.After = seen
			return change, nil
		default:
			return change, errNotCommitted
		}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return history.Change{}, errNotCommitted
	}
	return history.Change{}, errors.New("the watch ended early")
}

// withManager adds the revision to a fact from Git. A prune names no field manager, and is known by the account that the manager impersonates.
func (r *Recorder) withManager(fact history.Fact, isDelete bool) history.Fact {
	id, hasManager := flux.ManagerID(fact.Owner)
	if !hasManager || fact.Manager == "" && !isDelete {
		return fact
	}
	ctx, cancel := context.WithTimeout(r.life, attemptTimeout)
	defer cancel()
	manager, _ := r.client.Get(ctx, id) // The fact is worth more than its revision.
	if manager == nil {
		return fact
	}
	if account := flux.ReadManager(manager).ServiceAccount; account != "" && fact.User == "system:serviceaccount:"+id.Namespace+":"+account {
		fact.Manager = fact.Owner.String()
	}
	if fact.Manager != "" {
		fact.Revision = flux.StatusOf(manager).LastAttemptedRevision
	}
	return fact
}
