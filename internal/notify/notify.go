// Package notify posts events to Flux's notification-controller, as Flux's own controllers do. Flux's Alerts carry them on.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const attemptTimeout = 10 * time.Second

// Event is one notification.
type Event struct {
	// ID tells it from every other. notification-controller drops a repeat with the same words and ID.
	ID string
	// Object is what it is about, and Owner is that object's manager, if it has one.
	Object objmeta.ID
	Owner  objmeta.Ref
	Time   time.Time
	// Reason is one word. Message may have any text of users.
	Reason, Message string
}

// Mapper finds the version of a kind.
type Mapper interface {
	RESTMapping(schema.GroupKind, ...string) (*meta.RESTMapping, error)
}

// Sender is safe for concurrent use.
type Sender struct {
	// Address is the URL of notification-controller.
	Address string
	// Component is the name that the events are reported under.
	Component string
	Mapper    Mapper
}

// fluxEvent is what notification-controller takes.
type fluxEvent struct {
	InvolvedObject      corev1.ObjectReference `json:"involvedObject"`
	Severity            string                 `json:"severity"`
	Timestamp           metav1.Time            `json:"timestamp"`
	Message             string                 `json:"message"`
	Reason              string                 `json:"reason"`
	Metadata            map[string]string      `json:"metadata"`
	ReportingController string                 `json:"reportingController"`
}

// subject returns what an event goes out under. An Alert selects only Flux's own kinds.
func (e Event) subject() objmeta.ID {
	if kinds.Of(e.Object.GroupKind()).IsPausable() {
		return e.Object
	}
	if id, hasManager := flux.ManagerID(e.Owner); hasManager {
		return id
	}
	bootstrap, _ := flux.ManagerID(objmeta.Ref{Kind: flux.Kustomization, Namespace: "flux-system", Name: "flux-system"})
	return bootstrap
}

// defuse replaces what chat services read as mentions and disguised links. A revision and a digest keep their @.
func defuse(message string) string {
	return strings.NewReplacer("@sha1:", "@sha1:", "@sha256:", "@sha256:", "@", "＠", "<", "‹", ">", "›", "](", "] (").Replace(message)
}

// Send makes five attempts, over at least 8 seconds, and returns the error of the last.
func (s *Sender) Send(ctx context.Context, event Event) (last error) {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Jitter: 0.2, Steps: 5}
	if wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		last = s.post(ctx, event)
		return last == nil, nil
	}) != nil && last == nil {
		return ctx.Err()
	}
	return last
}

func (s *Sender) post(ctx context.Context, event Event) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	subject := event.subject()
	mapping, err := s.Mapper.RESTMapping(subject.GroupKind())
	if err != nil {
		return err
	}
	// An error, or an event with a revision, would reach pagers and commit statuses.
	body, err := json.Marshal(fluxEvent{
		InvolvedObject: corev1.ObjectReference{
			APIVersion: mapping.GroupVersionKind.GroupVersion().String(), Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name,
			UID: types.UID(event.ID), // Under the manager's own, PagerDuty would resolve that manager's incident.
		},
		Severity: "info", Timestamp: metav1.NewTime(event.Time), Message: defuse(event.Message), Reason: event.Reason,
		Metadata:            map[string]string{subject.Group + "/token": event.ID}, // Without one, a second lock with the same words is dropped.
		ReportingController: s.Component,
	})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.Address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// 429 is for an event that it has had already, from an attempt whose answer was lost.
	if response.StatusCode >= http.StatusMultipleChoices && response.StatusCode != http.StatusTooManyRequests {
		return fmt.Errorf("notification-controller answered %s", response.Status)
	}
	return nil
}
