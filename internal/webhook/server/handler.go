package server

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/history"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/webhook/recorder"
	"github.com/fluxguard/fluxguard/internal/webhook/state"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

// deadlineOf ends the lookups before the API server gives up on the answer. It sends its timeout with each review.
func deadlineOf(r *http.Request) time.Time {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil {
		timeout = 5 * time.Second
	}
	return time.Now().Add(timeout * 4 / 5)
}

// admitter turns reviews into verdicts, and verdicts into answers and records.
type admitter struct {
	guard      *guard.Guard
	state      *state.State
	client     *kube.Client
	reconciler *hold.Reconciler
	modes      config.Modes
	metrics    *metrics
	events     record.EventRecorder
	recorder   *recorder.Recorder
	log        *slog.Logger
	slowPeers  slowPeers
	requests   requestReader
}

type judge func(context.Context, *request) (guard.Verdict, error)

func (a *admitter) routes() map[string]http.Handler {
	admit := func(context.Context, *request) (guard.Verdict, error) { return guard.Verdict{}, nil }
	routes := map[string]http.Handler{
		match.ReleasePath:  inTurn(a.handler(a.newDuty(guard.RuleRelease, a.judgeRelease, nil))),
		match.TransferPath: a.handler(a.newDuty(guard.RuleOwner, admit, new(history.Transfers()))),
	}
	topics := map[guard.Check]*history.Topic{
		guard.CheckLock: new(history.Locks()), guard.CheckProtect: new(history.Protections()), guard.CheckPoisonImage: new(history.Bans()),
		guard.CheckSchedule: new(history.Freezes()), guard.CheckExempt: new(history.Exemptions()), guard.CheckGate: new(history.Gates()),
	}
	duties := map[string][]duty{}
	for _, check := range guard.Checks() {
		d := a.newDuty(check.Rule(), func(ctx context.Context, r *request) (guard.Verdict, error) { return a.judge(ctx, check, r) }, topics[check])
		d.check = check
		duties[match.Path(check)] = append(duties[match.Path(check)], d)
	}
	for path, shared := range duties {
		routes[path] = a.handler(shared...)
	}
	return routes
}

// duty is one judgement that a route makes of a review.
type duty struct {
	rule  guard.Rule
	judge judge
	meter ruleMeter
	// topic, if set, is what the writes may add to the history, in any mode.
	topic *history.Topic
	// check is empty for a duty that is none of the table of checks.
	check guard.Check
}

func (a *admitter) newDuty(rule guard.Rule, judge judge, topic *history.Topic) duty {
	return duty{rule: rule, judge: judge, meter: a.metrics.forRule(rule), topic: topic}
}

// handler serves one route. It answers as the API server would for a webhook for each duty: each is done, and a denial outweighs a failure.
func (a *admitter) handler(duties ...duty) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, httpRequest *http.Request) {
		started := time.Now()
		r, err := a.requests.read(w, httpRequest)
		if err != nil {
			duties[len(duties)-1].meter.observe(outcomeError, started)
			response := &admissionv1.AdmissionResponse{Result: &apierrors.NewBadRequest(err.Error()).ErrStatus}
			if r != nil {
				response.UID = r.UID
			}
			writeResponse(w, response)
			return
		}

		if r.DryRun && r.Options.FieldManager == match.ProbeFieldManager {
			// An open connection outlives a change of the network, and so proves nothing about the next one.
			w.Header().Set("Connection", "close")
		}
		ctx, cancel := context.WithDeadline(httpRequest.Context(), deadlineOf(httpRequest))
		defer cancel()
		answer, hasFailed := &admissionv1.AdmissionResponse{UID: r.UID, Allowed: true}, false
		for _, d := range duties {
			if !d.check.Concerns(schema.GroupKind{Group: r.Kind.Group, Kind: r.Kind.Kind}) {
				continue
			}
			if response := a.do(ctx, d, r, started); response == nil {
				hasFailed = true
			} else {
				answer = merged(answer, response)
			}
		}
		if hasFailed && answer.Allowed {
			// No verdict is an HTTP error, so that the failure policy decides.
			http.Error(w, "fluxguard could not look up what it needs: see its log", http.StatusServiceUnavailable)
			return
		}
		writeResponse(w, answer)
	})
}

// do returns nil if there is no verdict.
func (a *admitter) do(ctx context.Context, d duty, r *request, started time.Time) *admissionv1.AdmissionResponse {
	var verdict guard.Verdict
	if a.modes.Of(d.rule) != config.Off {
		var err error
		if verdict, err = d.judge(ctx, r); err != nil {
			d.meter.observe(outcomeError, started)
			a.log.Error("no verdict", append(r.logFields(d.rule), "error", err)...)
			return nil
		}
	}
	response, outcome := a.respond(d.rule, r, verdict)
	if d.topic != nil && response.Allowed && !r.DryRun && r.SubResource == "" {
		a.recorder.Admitted(*d.topic, r.forGuard())
	}
	d.meter.observe(outcome, started)
	return response
}

// merged returns the later of two responses, with the warnings of both. The earlier one stays if it alone refuses, or alone warns.
func merged(earlier, later *admissionv1.AdmissionResponse) *admissionv1.AdmissionResponse {
	warnings := slices.Concat(earlier.Warnings, later.Warnings)
	if later.Allowed && (!earlier.Allowed || len(later.Warnings) == 0) {
		later = earlier
	}
	later.Warnings = warnings
	return later
}

func (a *admitter) respond(rule guard.Rule, r *request, verdict guard.Verdict) (*admissionv1.AdmissionResponse, outcome) {
	if verdict.Denied() && a.modes.Of(rule) == config.Warn {
		verdict = onlyWarning(verdict)
	}
	response := &admissionv1.AdmissionResponse{UID: r.UID, Allowed: !verdict.Denied(), Warnings: verdict.Warnings}
	result, message := outcomeDenied, verdict.Denial
	switch {
	case verdict.Denied():
		response.Result = verdict.Status()
	case len(verdict.Warnings) > 0:
		result, message = outcomeWarned, verdict.Warnings[0]
	default:
		return response, outcomeAllowed
	}

	response.AuditAnnotations = map[string]string{"rule": string(rule), "verdict": string(result), "reason": string(verdict.Code)}
	a.metrics.countCode(verdict.Code, result)
	fields := append(r.logFields(rule), "reason", verdict.Code)
	if rule != guard.RuleRelease { // its message is made from a Secret's content
		response.AuditAnnotations["message"] = message
		fields = append(fields, "message", message)
	}
	a.log.Info(string(result), fields...)
	return response, result
}

func onlyWarning(verdict guard.Verdict) guard.Verdict {
	return guard.Verdict{Code: verdict.Code, Warnings: append(verdict.Warnings, "fluxguard would refuse this: "+verdict.Denial)}
}

func (r *request) logFields(rule guard.Rule) []any {
	return []any{
		"rule", rule, "operation", r.Operation, "kind", r.Kind.Kind, "namespace", r.Namespace, "name", r.Name,
		"user", r.UserInfo.Username, "dryRun", r.DryRun, "uid", r.UID,
	}
}
