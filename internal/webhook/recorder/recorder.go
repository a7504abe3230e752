// Package recorder takes what happens to locks, freezes, protections, transfers and bans to three outlets: the history,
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

// New returns a recorder that works until ctx ends. notifyAddress may be empty.
func New(ctx context.Context, client *kube.Client, tools owners.Tools, events record.EventRecorder, log *slog.Logger, notifyAddress string) *Recorder {
	r := &Recorder{
		client: client, tools: tools, events: events, log: log, life: ctx,
		recording: make(chan struct{}, maxInFlight), notifying: make(chan struct{}, maxInFlight),
		Dropped: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "fluxguard_dropped_facts_total", Help: "Facts that are missing from the history or the notifications, by cause.",
		}, []string{"cause"}),
	}
	for _, c := range []cause{overflow, unconfirmed, notStored, notSent} {
		r.Dropped.WithLabelValues(string(c))
	}
	if notifyAddress != "" {
		r.notifier = &notify.Sender{Address: notifyAddress, Component: match.Name, Mapper: client.Mapper}
	}
	return r
}

func (r *Recorder) drop(fact history.Fact, why cause, err error) {
	r.Dropped.WithLabelValues(string(why)).Inc()
	r.log.Warn("a fact was dropped", "cause", why, "action", fact.Action, "object", history.ObjectOf(fact.Fact).String(), "user", fact.User, "error", err)
}

// inBackground drops a fact for which there is no slot.
func (r *Recorder) inBackground(slots chan struct{}, fact history.Fact, do func()) {
	if r.reserve(slots, fact) {
		r.inSlot(slots, fact, do)
	}
}

// reserve takes a slot for a fact, or drops the fact.
func (r *Recorder) reserve(slots chan struct{}, fact history.Fact) bool {
	select {
	case slots <- struct{}{}:
		return true
	default:
		r.drop(fact, overflow, nil)
		return false
	}
}

// inSlot works in the background, and then frees the slot that was reserved.
func (r *Recorder) inSlot(slots chan struct{}, fact history.Fact, do func()) {
	go func() {
		var fault error
		defer func() {
			<-slots
			if fault != nil {
				r.drop(fact, unconfirmed, fault)
			}
		}()
		defer panics.Catch(&fault)
		do()
	}()
}

// Happened takes a fact that needs no confirmation. It may be told any number of times.
func (r *Recorder) Happened(fact history.Fact) {
	r.inBackground(r.recording, fact, func() { r.publish(fact) })
}

// publish leaves the other outlets to the replica that stores the fact first.
func (r *Recorder) publish(fact history.Fact) {
	var isNews bool
	told := fact
	err := r.retry(func(ctx context.Context) (err error) {
		fact, isNews, err = history.Store{Client: r.client}.Add(ctx, told)
		return err
	})
	if err != nil {
		r.drop(fact, notStored, err)
	} else if !isNews {
		return
	}
	r.leaveEvent(fact)
	if r.notifier == nil {
		return
	}
	r.inBackground(r.notifying, fact, func() {
		event := notify.Event{
			ID: fact.Name, Object: history.ObjectOf(fact.Fact), Owner: fact.Owner, Time: fact.Time.Time, Reason: reasonOf(fact), Message: history.Sentence(fact.Fact),
		}
		if err := r.notifier.Send(r.life, event); err != nil {
			r.drop(fact, notSent, err)
		}
	})
}

// retry makes five attempts, over at least 8 seconds.
func (r *Recorder) retry(attempt func(context.Context) error) (last error) {
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 3, Jitter: 0.2, Steps: 5}
	if wait.ExponentialBackoffWithContext(r.life, backoff, func(ctx context.Context) (bool, error) {
		ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
		defer cancel()
		last = attempt(ctx)
		return last == nil, nil
	}) != nil && last == nil {
		return r.life.Err()
	}
	return last
}

func (r *Recorder) leaveEvent(fact history.Fact) {
	eventType, object := corev1.EventTypeNormal, fact.Object
	if fact.Action == v1alpha1.Overrode || fact.Unverified && fact.User != "" {
		eventType = corev1.EventTypeWarning
	}
	about := &corev1.ObjectReference{APIVersion: fact.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, UID: fact.UID}
	r.events.Event(about, eventType, reasonOf(fact), history.Sentence(fact.Fact))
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
		v1alpha1.Exempted: "Exempted", v1alpha1.Unexempted: "Unexempted", v1alpha1.Approved: "Approved", v1alpha1.Waiting: "RevisionWaiting", v1alpha1.Ungated: "Ungated",
	}[fact.Action]
}
