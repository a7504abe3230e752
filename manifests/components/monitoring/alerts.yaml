# Every replica reports the same state, so the gauges are aggregated with min or max, never summed.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fluxguard
  namespace: fluxguard-system
  labels:
    # kube-prometheus-stack selects by the name of its Helm release.
    release: kube-prometheus-stack
spec:
  groups:
    - name: fluxguard
      rules:
        - alert: FluxguardDown
          expr: absent(up{job="fluxguard"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No replica of the fluxguard webhook is up, so writes to guarded objects are refused.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-webhook-is-down
        - alert: FluxguardUnreachable
          expr: sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]fluxguard[.]io", error_type="calling_webhook_error"}[5m])) > 0
          for: 10m
          labels:
            severity: critical
          annotations:
            summary: The API server refuses writes because it cannot call the fluxguard webhook.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-webhook-is-down
        - alert: FluxguardErrors
          expr: sum by (rule) (rate(fluxguard_decisions_total{verdict="error"}[5m])) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: fluxguard fails to decide requests under its {{ $labels.rule }} rule.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#decisions-fail-or-are-slow
        - alert: FluxguardReleaseUnjudged
          expr: sum(increase(fluxguard_decision_reasons_total{reason=~"ReleaseUnjudged|ReleaseUnreadable"}[15m])) > 0
          labels:
            severity: warning
          annotations:
            summary: fluxguard has admitted a Helm release that it could not judge whole.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-release-passed-unjudged
        - alert: FluxguardSlow
          expr: histogram_quantile(0.99, sum by (rule, le) (rate(fluxguard_decision_duration_seconds_bucket[5m]))) > 0.5
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: One in a hundred decisions under the {{ $labels.rule }} rule takes over half a second.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#decisions-fail-or-are-slow
        - alert: FluxguardManagerStalled
          expr: max(max_over_time(fluxguard_stalled_managers[2m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A Flux object is not Ready, because fluxguard refuses one of its writes.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-kustomization-is-stalled-by-a-denial
        - alert: FluxguardDataLeftBehind
          expr: max by (kind, object_namespace) (fluxguard_left_behind_objects) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: "Flux has dropped data of the kind {{ $labels.kind }}, and fluxguard has kept it."
            description: "kubectl fluxguard status -A shows each object, and the kubectl delete command for it."
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#data-is-left-behind
        - alert: FluxguardLockExpiring
          expr: min(fluxguard_lock_next_expiry_timestamp_seconds) - time() < 15 * 60
          labels:
            severity: warning
          annotations:
            summary: A lock expires within 15 minutes, and Flux will then apply what is in Git.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-lock-is-about-to-expire
        - alert: FluxguardCertificateExpiring
          expr: min(fluxguard_certificate_expiry_timestamp_seconds) - time() < 14 * 24 * 3600
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The certificate of the fluxguard webhook expires within 14 days.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-certificate-is-about-to-expire
    # These are silent without the drift-watcher component.
    - name: fluxguard-drift
      rules:
        - alert: FluxguardDriftLasts
          expr: max by (reason, kind, object_namespace, name) (fluxguard_drift_findings{reason=~"Drifted|DriftUnknown"}) > 0
          for: 1h
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.kind }}/{{ $labels.object_namespace }}/{{ $labels.name }} has been {{ $labels.reason }} for an hour."
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#drift-lasts
        - alert: FluxguardManagerStuck
          expr: time() - min by (reason, kind, object_namespace, name) (fluxguard_drift_stuck_since_timestamp_seconds{reason!="Suspended"}) > 30 * 60
          labels:
            severity: warning
          annotations:
            summary: "Git has not reached {{ $labels.kind }}/{{ $labels.object_namespace }}/{{ $labels.name }} for 30 minutes: {{ $labels.reason }}."
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-manager-is-stuck
        - alert: FluxguardWatcherStopped
          # It was there within the last day, and has not finished a pass for two of its intervals, or cannot be scraped.
          expr: |
            count(count_over_time(up{job="fluxguard-drift-watcher"}[1d]))
            unless on () (time() - fluxguard_drift_last_success_timestamp_seconds < 135 * 60)
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The drift watcher has stopped, so drift goes unreported.
            runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-drift-watcher-has-stopped
