// Package facts takes what happens to locks, freezes, protections, transfers and bans to three outlets: the history,
// Kubernetes Events and Flux's notifications. Its callers never wait for any of them.
package recorder

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/notify"
	"github.com/fluxguard/fluxguard/internal/panics"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

const (
	// maxInFlight bounds the memory that facts take, at each of two stages.
	maxInFlight = 512
	// attemptTimeout is for one request to the API server.
	attemptTimeout = 10 * time.Second
)

// cause is why a fact was dropped.
type cause string

const (
	overflow    cause = "overflow"
	unconfirmed cause = "unconfirmed"
	notStored   cause = "history"
	notSent     cause = "notification"
)

// Recorder is safe for concurrent use.
type Recorder struct {
	client *kube.Client
	tools  owners.Tools
	events record.EventRecorder
	log    *slog.Logger
	// notifier is nil unless notifications are on.
	notifier *notify.Sender
	// Dropped counts facts by cause.
	Dropped *prometheus.CounterVec

	// life ends all that is in flight.
	life context.Context //nolint:containedctx // A fact outlives the request that brought it.
	// recording and notifying have a slot for each fact at that stage, so that a slow receiver costs no history.
	recording, notifying chan struct{}
}

// New returns a stream that works until ctx ends. notifyAddress may be empty.
func New(ctx context.Context, client *kube.Client, tools owners.Tools, events record.EventRecorder, log *slog.Logger, notifyAddress string) *Recorder {
	s := &Recorder{
		client: client, tools: tools, events: events, log: log, life: ctx,
		recording: make(chan struct{}, maxInFlight), notifying: make(chan struct{}, maxInFlight),
		Dropped: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fluxguard_dropped_facts_total", Help: "Facts that are missing from the history or the notifications, by cause.",
		}, []string{"cause"}),
	}
	for _, c := range []cause{overflow, unconfirmed, notStored, notSent} {
		s.Dropped.WithLabelValues(string(c))
	}
	if notifyAddress != "" {
		s.notifier = &notify.Sender{Address: notifyAddress, Component: match.Name, Mapper: client.Mapper}
	}
	return s
}

func (s *Recorder) drop(fact history.Fact, why cause, err error) {
	s.Dropped.WithLabelValues(string(why)).Inc()
	s.log.Warn("a fact was dropped", "cause", why, "action", fact.Action, "object", history.ObjectOf(fact.Fact).String(), "user", fact.User, "error", err)
}

// inBackground drops a fact for which there is no slot.
func (s *Recorder) inBackground(slots chan struct{}, fact history.Fact, do func()) {
	if s.reserve(slots, fact) {
		s.inSlot(slots, fact, do)
	}
}

// reserve takes a slot for a fact, or drops the fact.
func (s *Recorder) reserve(slots chan struct{}, fact history.Fact) bool {
	select {
	case slots <- struct{}{}:
		return true
	default:
		s.drop(fact, overflow, nil)
		return false
	}
}

// inSlot works in the background, and then frees the slot that was reserved.
func (s *Recorder) inSlot(slots chan struct{}, fact history.Fact, do func()) {
	go func() {
		var fault error
		defer func() {
			<-slots
			if fault != nil {
				s.drop(fact, unconfirmed, fault)
			}
		}()
		defer panics.Catch(&fault)
		do()
	}()
}

// Happened takes a fact that needs no confirmation. It may be told any number of times.
func (s *Recorder) Happened(fact history.Fact) {
	s.inBackground(s.recording, fact, func() { s.publish(fact) })
}

// publish leaves the other outlets to the replica that stores the fact first.
func (s *Recorder) publish(fact history.Fact) {
	var isNews bool
	told := fact
	err := s.retry(func(ctx context.Context) (err error) {
		fact, isNews, err = history.Store{Client: s.client}.Add(ctx, told)
		return err
	})
	if err != nil {
		s.drop(fact, notStored, err)
	} else if !isNews {
		return
	}
	s.leaveEvent(fact)
	if s.notifier == nil {
		return
	}
	s.inBackground(s.notifying, fact, func() {
		event := notify.Event{
			ID: fact.Name, Object: history.ObjectOf(fact.Fact), Owner: fact.Owner, Time: fact.Time.Time, Reason: reasonOf(fact), Message: history.Sentence(fact.Fact),
		}
		if err := s.notifier.Send(s.life, event); err != nil {
			s.drop(fact, notSent, err)
		}
	})
}

// retry makes five attempts, over at least 8 seconds.
func (s *Recorder) retry(attempt func(context.Context) error) (last error) {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Jitter: 0.2, Steps: 5}
	if wait.ExponentialBackoffWithContext(s.life, backoff, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		last = attempt(ctx)
		return last == nil, nil
	}) != nil && last == nil {
		return s.life.Err()
	}
	return last
}

func (s *Recorder) leaveEvent(fact history.Fact) {
	eventType, object := corev1.EventTypeNormal, fact.Object
	if fact.Action == v1alpha1.Overrode || fact.Unverified && fact.User != "" {
		eventType = corev1.EventTypeWarning
	}
	about := &corev1.ObjectReference{APIVersion: fact.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, UID: fact.UID}
	s.events.Event(about, eventType, reasonOf(fact), history.Sentence(fact.Fact))
}

// reasonOf returns the reason of a fact's Event and notification.
func reasonOf(fact history.Fact) string {
	if fact.EventReason != "" {
		return fact.EventReason
	}
	return map[v1alpha1.Action]string{
		v1alpha1.Locked: "Locked", v1alpha1.Extended: "Locked", v1alpha1.Overrode: "LockOverridden", v1alpha1.Unlocked: "Unlocked",
		v1alpha1.Ending: "LockEnding", v1alpha1.Expired: "LockExpired", v1alpha1.Protected: "Protected", v1alpha1.Unprotected: "Unprotected",
		v1alpha1.Transferred: "Transferred", v1alpha1.TransferUndone: "TransferUndone", v1alpha1.Banned: "Banned", v1alpha1.Unbanned: "Unbanned",
		v1alpha1.Scheduled: "FreezeScheduled", v1alpha1.Unscheduled: "FreezeRemoved", v1alpha1.Started: "FreezeStarted", v1alpha1.Ended: "FreezeEnded",
		v1alpha1.Exempted: "Exempted", v1alpha1.Unexempted: "Unexempted",
	}[fact.Action]
}
