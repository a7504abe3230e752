package alert

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
)

// maxMessage is the most that the events.k8s.io API takes.
const maxMessage = 1024

// NewEvents returns a recorder that writes Kubernetes Events as component, in the background, until ctx ends.
// client-go merges the Events that repeat, and limits a flood about one object.
func NewEvents(ctx context.Context, client corev1client.EventsGetter, component string) record.EventRecorder {
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.Events("")})
	// A scheme is needed only for objects that are not references already.
	return broadcaster.NewRecorder(nil, corev1.EventSource{Component: component})
}
