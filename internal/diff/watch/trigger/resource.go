package trigger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Resource fires a full pass at once, and then a pass over each object that
// changes. A pass names what it depends on by calling Watch before it reads.
//
// It keeps a hash of each object and none of its content. Informers underneath list again after an
// expired watch. When one of them gets no answer at all, they all stop, and a full pass starts them anew.
type Resource struct {
	client dynamic.Interface

	mu  sync.Mutex
	due func(Scope)
	// informers has the watches. renew stops them, and makes room for new ones.
	informers *informers
	renew     func()
}

// informers are watches that end together.
type informers struct {
	ctx         context.Context
	established map[watchKey]func() error
}

type watchKey struct {
	resource  schema.GroupResource
	namespace string
}

// NewResource returns a trigger that watches through client.
func NewResource(client dynamic.Interface) *Resource {
	return &Resource{client: client}
}

// Fire is the [Trigger]. The watches end with ctx.
func (r *Resource) Fire(ctx context.Context, due func(Scope)) {
	r.mu.Lock()
	r.due = due
	stop := func() {}
	r.renew = func() {
		stop()
		running, cancel := context.WithCancel(ctx)
		stop, r.informers = cancel, &informers{running, map[watchKey]func() error{}}
	}
	r.renew()
	r.mu.Unlock()
	due(Scope{All: true})
	<-ctx.Done()
}

// lose stops a set of watches, unless that has happened already.
func (r *Resource) lose(lost *informers) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if lost == r.informers {
		r.renew()
		r.due(Scope{All: true})
	}
}

// Watch follows one kind in a namespace, or in all if that is empty. It returns
// once the watch is established, so no change after a later read is missed.
// Watching the same again costs nothing. Call it only from a pass.
func (r *Resource) Watch(ctx context.Context, kind *meta.RESTMapping, namespace string) error {
	key := watchKey{kind.Resource.GroupResource(), namespace}
	r.mu.Lock()
	current := r.informers
	if everywhere := (watchKey{resource: key.resource}); current.established[everywhere] != nil {
		key = everywhere
	}
	established := current.established[key]
	if established == nil {
		established = sync.OnceValue(func() error { return r.establish(ctx, current, kind, namespace) })
		current.established[key] = established
	}
	r.mu.Unlock()

	if err := established(); err != nil {
		r.mu.Lock()
		delete(current.established, key)
		r.mu.Unlock()
		return fmt.Errorf("watching %s: %w", key.resource, err)
	}
	return nil
}

func (r *Resource) establish(ctx context.Context, among *informers, kind *meta.RESTMapping, namespace string) error {
	objects := r.client.Resource(kind.Resource).Namespace(namespace)
	outcome := make(chan error, 1)
	report := func(err error) {
		select {
		case outcome <- err:
		default:
		}
		if isUnanswered(err) && !errors.Is(err, context.Canceled) {
			r.lose(among)
		}
	}
	informer := cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			w, err := objects.Watch(ctx, options)
			// A streaming list may fail by design: the informer then lists.
			if err == nil || options.SendInitialEvents == nil || isUnanswered(err) {
				report(err)
			}
			return w, err
		},
	}, &unstructured.Unstructured{}, 0, nil)
	if err := informer.SetTransform(toFingerprint); err != nil {
		return err
	}
	if err := informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) { report(err) }); err != nil {
		return err
	}
	if _, err := informer.AddEventHandler(r.handler(kind.GroupVersionKind.GroupKind())); err != nil {
		return err
	}

	running, stop := context.WithCancel(among.ctx)
	go informer.RunWithContext(running)
	abandon := context.AfterFunc(ctx, stop)
	defer abandon()

	var err error
	select {
	case err = <-outcome:
	case <-running.Done():
	}
	if err == nil && !cache.WaitForCacheSync(running.Done(), informer.HasSynced) {
		err = cmp.Or(ctx.Err(), ErrAway)
	}
	if err != nil {
		stop()
	}
	return err
}

func (r *Resource) handler(kind schema.GroupKind) cache.ResourceEventHandler {
	touch := func(obj any) {
		if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
			r.due(Scope{Touched: sets.New(objmeta.ID{Group: kind.Group, Kind: kind.Kind, Namespace: name.Namespace, Name: name.Name})})
		}
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(obj any, initial bool) {
			if !initial {
				touch(obj)
			}
		},
		UpdateFunc: func(before, after any) {
			if before.(*fingerprint).sum != after.(*fingerprint).sum {
				touch(after)
			}
		},
		DeleteFunc: touch,
	}
}

// fingerprint stands in for an object in the informer's store.
type fingerprint struct {
	metav1.PartialObjectMetadata
	sum [sha256.Size]byte
}

func toFingerprint(obj any) (any, error) {
	object, ok := obj.(*unstructured.Unstructured)
	if !ok {
		return obj, nil // Informers may transform an object twice.
	}
	f := &fingerprint{}
	f.Namespace, f.Name, f.ResourceVersion = object.GetNamespace(), object.GetName(), object.GetResourceVersion()

	object.Object["status"] = fluxProgress(object)
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	content, err := json.Marshal(object.Object)
	f.sum = sha256.Sum256(content)
	return f, err
}

// fluxProgress returns the only status that can alter a finding: what a Flux
// object has fetched, applied or failed at. The rest is heartbeat.
func fluxProgress(object *unstructured.Unstructured) []any {
	if !strings.Contains(object.GroupVersionKind().Group, "fluxcd.") {
		return nil
	}
	status := flux.StatusOf(object)
	inventory, _, _ := unstructured.NestedFieldNoCopy(object.Object, "status", "inventory")
	progress := []any{status.Artifact, inventory, status.LastAppliedRevision, status.ObservedGeneration}
	if len(status.History) > 0 {
		progress = append(progress, status.History[0].Digest)
	}
	if ready := status.Condition("Ready"); ready.Status == metav1.ConditionFalse {
		progress = append(progress, ready.Message)
	}
	return progress
}
