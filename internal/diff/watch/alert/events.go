package alert

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
)

// maxMessage is the most that the events.k8s.io API takes.
const maxMessage = 1024

// Events records Kubernetes Events in the background. client-go merges those
// that repeat, and limits a flood about one object.
type Events struct {
	recorder record.EventRecorder
}

// NewEvents records as component until ctx ends.
func NewEvents(ctx context.Context, client corev1client.EventsGetter, component string) *Events {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Events("")})
	// A scheme is needed only for objects that are not references already.
	return &Events{broadcaster.NewRecorder(nil, corev1.EventSource{Component: component})}
}
