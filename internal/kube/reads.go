package kube

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// reads merges the reads that several goroutines make of one object. Two hundred locks of one release all read its HelmRelease.
type reads[ID comparable, Object any] struct {
	mu   sync.Mutex
	byID map[ID]*readQueue[Object]
}

type readQueue[Object any] struct {
	// asked counts the callers that have come, and left those that have gone. Both are under reads.mu.
	asked, left int
	// turn is held by the caller that reads, and guards the fields below.
	turn chan struct{}
	// object was read after the first so many callers had come.
	object  Object
	answers int
}

// GetTogether is [Client.Get] for an object that other goroutines may be reading. The result is as fresh:
// it comes from a request that started after the call.
func (c *Client) GetTogether(ctx context.Context, id objmeta.ID) (*unstructured.Unstructured, error) {
	if snapshotOf(ctx) != nil {
		return c.Get(ctx, id) // What a snapshot has may be too old for the others. Its transport merges the reads.
	}
	obj, err := c.reads.get(ctx, id, c.Get)
	return obj.DeepCopy(), err
}

// ReadManager is [owners.ReadManager] for an object as the API server sent it. It spares parsing
// one version again for each goroutine, so the result is shared and must not be changed.
func (c *Client) ReadManager(obj *unstructured.Unstructured) *flux.Manager {
	if last := c.lastManager.Load(); last != nil && last.UID == obj.GetUID() && last.ResourceVersion == obj.GetResourceVersion() {
		return last
	}
	manager := flux.ReadManager(obj)
	c.lastManager.Store(manager)
	return manager
}

// get returns an object that it shares with other callers.
func (r *reads[ID, Object]) get(ctx context.Context, id ID, read func(context.Context, ID) (Object, error)) (none Object, _ error) {
	queue, ticket := r.join(id)
	defer r.leave(id, queue)
	select {
	case queue.turn <- struct{}{}:
		defer func() { <-queue.turn }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if ticket > queue.answers {
		r.mu.Lock()
		waiting := queue.asked
		r.mu.Unlock()
		object, err := read(ctx, id)
		if err != nil {
			return none, err
		}
		queue.object, queue.answers = object, waiting
	}
	return queue.object, nil
}

func (r *reads[ID, Object]) join(id ID) (queue *readQueue[Object], ticket int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byID == nil {
		r.byID = map[ID]*readQueue[Object]{}
	}
	if r.byID[id] == nil {
		r.byID[id] = &readQueue[Object]{turn: make(chan struct{}, 1)}
	}
	queue = r.byID[id]
	queue.asked++
	return queue, queue.asked
}

func (r *reads[ID, Object]) leave(id ID, queue *readQueue[Object]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if queue.left++; queue.left == queue.asked {
		delete(r.byID, id)
	}
}
