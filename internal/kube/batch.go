package kube

import (
	"cmp"
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/panics"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// batches merges the edits that several goroutines have for one object. Two hundred locks of one release all write
// the record on its HelmRelease, and on their own each would conflict with the others.
type batches struct {
	mu     sync.Mutex
	queued map[objmeta.ID][]*queuedEdit
}

type queuedEdit struct {
	edit Edit
	// ready gets true when it is this edit's turn to write the batch, and false when another has written it.
	ready  chan bool
	result *unstructured.Unstructured
	err    error
}

// MutateTogether is [Client.Mutate] for an object that other goroutines may be editing. Their edits share a patch.
func (c *Client) MutateTogether(ctx context.Context, obj *unstructured.Unstructured, edit Edit) (*unstructured.Unstructured, error) {
	if edited, err := changedBy(obj, edit); edited == nil {
		return obj, err
	}
	defer DropAnswers(ctx) // The patch may go out under the context of another.
	id, mine := objmeta.IDOf(obj), &queuedEdit{edit: edit, ready: make(chan bool, 1)}
	b := &c.batches
	b.mu.Lock()
	if b.queued == nil {
		b.queued = map[objmeta.ID][]*queuedEdit{}
	}
	mustWait := len(b.queued[id]) > 0
	b.queued[id] = append(b.queued[id], mine)
	b.mu.Unlock()
	if mustWait && !<-mine.ready {
		writerGaveUp := errors.Is(mine.err, context.Canceled) || errors.Is(mine.err, context.DeadlineExceeded)
		if writerGaveUp && ctx.Err() == nil {
			return c.MutateTogether(ctx, obj, edit)
		}
		return mine.result, mine.err
	}

	b.mu.Lock()
	batch := b.queued[id]
	b.mu.Unlock()
	defer b.handOn(id, batch)
	c.writeBatch(ctx, obj, batch, mustWait || len(batch) > 1)
	return mine.result, mine.err
}

// handOn releases the others of a batch, and starts the next one.
func (b *batches) handOn(id objmeta.ID, written []*queuedEdit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, other := range written[1:] {
		other.ready <- false
	}
	if b.queued[id] = b.queued[id][len(written):]; len(b.queued[id]) > 0 {
		b.queued[id][0].ready <- true
	} else {
		delete(b.queued, id)
	}
}

// writeBatch leaves out an edit that fails. isStale is true if obj may be older than what one of the edits was made for.
func (c *Client) writeBatch(ctx context.Context, obj *unstructured.Unstructured, batch []*queuedEdit, isStale bool) {
	var result *unstructured.Unstructured
	var err error
	defer func() {
		for _, queued := range batch {
			if queued.err = cmp.Or(queued.err, err); queued.err == nil {
				queued.result = result
			}
		}
	}()
	defer panics.Catch(&err)
	result, err = c.mutate(ctx, obj, isStale, func(obj *unstructured.Unstructured) error {
		for _, queued := range batch {
			edited := obj.DeepCopy()
			if queued.err = queued.edit(edited); queued.err == nil {
				obj.Object = edited.Object
			}
		}
		return nil
	}, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
}
