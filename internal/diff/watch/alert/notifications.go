package alert

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/fluxguard/fluxguard/internal/notify"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// maxQueued bounds the notifications that wait for a slow receiver.
const maxQueued = 1024

// Notifications sends to Flux's Alerts in the background, in order, so that no pass waits for them.
type Notifications struct {
	queue  chan notify.Event
	failed func(notify.Event, error)
}

// NewNotifications sends until ctx ends. failed is told of each notification that is dropped.
func NewNotifications(ctx context.Context, sender *notify.Sender, failed func(notify.Event, error)) *Notifications {
	n := &Notifications{make(chan notify.Event, maxQueued), failed}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case event := <-n.queue:
				if err := sender.Send(ctx, event); err != nil && ctx.Err() == nil {
					failed(event, err)
				}
			}
		}
	}()
	return n
}

func (n *Notifications) add(about corev1.ObjectReference, reason, message string) {
	object := objmeta.ID{Group: about.GroupVersionKind().Group, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}
	// A finding may clear and come back with the same words, so each notification has its own ID.
	event := notify.Event{ID: rand.Text(), Object: object, Time: time.Now(), Reason: reason, Message: message}
	select {
	case n.queue <- event:
	default:
		n.failed(event, errors.New("too many are waiting"))
	}
}
