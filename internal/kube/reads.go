package kube

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// reads merges the reads that several goroutines make of one object. Two hundred locks of one release all read its HelmRelease.
type reads struct {
	mu   sync.Mutex
	byID map[objmeta.ID]*readQueue

	lastManager atomic.Pointer[flux.Manager]
}

type readQueue struct {
	// asked counts the callers that have come, and left those that have gone. Both are under reads.mu.
	asked, left int
	// turn is held by the caller that reads, and guards the fields below.
	turn chan struct{}
	// object was read after the first so many callers had come.
	object  *unstructured.Unstructured
	answers int
}

// GetTogether is [Client.Get] for an object that other goroutines may be reading. The result is as fresh:
// it comes from a request that started after the call.
func (c *Client) GetTogether(ctx context.Context, id objmeta.ID) (*unstructured.Unstructured, error) {
	return c.reads.get(ctx, id, c.Get)
}

// ReadManager is [owners.ReadManager] for an object as the API server sent it. It spares parsing
// one version again for each goroutine, so the result is shared and must not be changed.
func (c *Client) ReadManager(obj *unstructured.Unstructured) *flux.Manager {
	if last := c.reads.lastManager.Load(); last != nil && last.UID == obj.GetUID() && last.ResourceVersion == obj.GetResourceVersion() {
		return last
	}
	manager := flux.ReadManager(obj)
	c.reads.lastManager.Store(manager)
	return manager
}

func (r *reads) get(ctx context.Context, id objmeta.ID, read func(context.Context, objmeta.ID) (*unstructured.Unstructured, error)) (*unstructured.Unstructured, error) {
	queue, ticket := r.join(id)
	defer r.leave(id, queue)
	select {
	case queue.turn <- struct{}{}:
		defer func() { <-queue.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if ticket > queue.answers {
		r.mu.Lock()
		waiting := queue.asked
		r.mu.Unlock()
		object, err := read(ctx, id)
		if err != nil {
			return nil, err
		}
		queue.object, queue.answers = object, waiting
	}
	return queue.object.DeepCopy(), nil
}

func (r *reads) join(id objmeta.ID) (queue *readQueue, ticket int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[objmeta.ID]*readQueue{}
	}
	if r.byID[id] == nil {
		r.byID[id] = &readQueue{turn: make(chan struct{}, 1)}
	}
	queue = r.byID[id]
	queue.asked++
	return queue, queue.asked
}

func (r *reads) leave(id objmeta.ID, queue *readQueue) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if queue.left++; queue.left == queue.asked {
		delete(r.byID, id)
	}
}
