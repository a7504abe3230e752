# For `promtool test rules`. One sample a minute; each alert is checked both quiet and firing.
rule_files: [rules.yaml]
tests:
  - name: one replica is enough, none is not
    interval: 1m
    input_series:
      - {series: 'up{job="fluxguard", pod="a"}', values: 0x30}
      - {series: 'up{job="fluxguard", pod="b"}', values: 1x10 0x20}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 10m, exp_samples: []}
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 17m
        exp_samples: [{labels: '{alertname="FluxguardDown"}', value: 1}]

  - name: denials are no failed calls
    interval: 1m
    input_series:
      - &up {series: 'up{job="fluxguard"}', values: 1x120}
      - {series: 'apiserver_admission_webhook_rejection_count{name="lock.fluxguard.io", error_type="no_error"}', values: 0+5x60}
      - {series: 'apiserver_admission_webhook_rejection_count{name="other.example.com", error_type="calling_webhook_error"}', values: 0+5x60}
      - {series: 'apiserver_admission_webhook_rejection_count{name="lock.fluxguard.io", error_type="calling_webhook_error"}', values: 0x20 1+1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="FluxguardUnreachable"}', value: 1}]}

  - name: one error is no alert, a stream of them is
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_decisions_total{rule="lock", verdict="denied"}', values: 0+5x60}
      - {series: 'fluxguard_decisions_total{rule="owner", verdict="error"}', values: 0x5 1x15 2+1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="FluxguardErrors"}', value: 1}]}

  - name: decisions turn slow
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_decision_duration_seconds_bucket{rule="owner", le="0.1"}', values: 0+10x20 200x40}
      - {series: 'fluxguard_decision_duration_seconds_bucket{rule="owner", le="1"}', values: 0+10x60}
      - {series: 'fluxguard_decision_duration_seconds_bucket{rule="owner", le="+Inf"}', values: 0+10x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: [{labels: '{alertname="FluxguardSlow"}', value: 1}]}

  - name: a stall lasts through the retry that hides it for a moment
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_stalled_managers{pod="a"}', values: 0x10 1x8 0 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 18m, exp_samples: []}
      - {expr: *firing, eval_time: 28m, exp_samples: [{labels: '{alertname="FluxguardManagerStalled"}', value: 1}]}

  - name: data that a new owner adopts within the hour raises nothing
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_left_behind_objects{pod="a", kind="PersistentVolumeClaim", object_namespace="shop"}', values: 1x20 stale _x9 1x70}
    promql_expr_test:
      - {expr: *firing, eval_time: 70m, exp_samples: []}
      - {expr: *firing, eval_time: 95m, exp_samples: [{labels: '{alertname="FluxguardDataLeftBehind"}', value: 1}]}

  - name: two replicas see a lock that expires after an hour
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_lock_next_expiry_timestamp_seconds{pod="a"}', values: 3600x59 stale}
      - {series: 'fluxguard_lock_next_expiry_timestamp_seconds{pod="b"}', values: 3600x59 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 44m, exp_samples: []}
      - {expr: *firing, eval_time: 46m, exp_samples: [{labels: '{alertname="FluxguardLockExpiring"}', value: 1}]}
      - {expr: *firing, eval_time: 62m, exp_samples: []}

  - name: one replica missed the renewal, and has 14 days and an hour left
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_certificate_expiry_timestamp_seconds{pod="a"}', values: 1213200x120}
      - {series: 'fluxguard_certificate_expiry_timestamp_seconds{pod="b"}', values: 7776000x120}
    promql_expr_test:
      - {expr: *firing, eval_time: 59m, exp_samples: []}
      - {expr: *firing, eval_time: 80m, exp_samples: [{labels: '{alertname="FluxguardCertificateExpiring"}', value: 1}]}

  - name: drift that Flux corrects is no alert, drift that lasts is
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_drift_findings{reason="Drifted", name="apps"}', values: 1x9 stale _x9 2x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 70m, exp_samples: []}
      - {expr: *firing, eval_time: 85m, exp_samples: [{labels: '{alertname="FluxguardDriftLasts"}', value: 1}]}

  - name: a source fails from the tenth minute, beside a manager that a lock has paused
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_drift_stuck_since_timestamp_seconds{reason="SourceNotReady", name="apps"}', values: _x10 600x50}
      - {series: 'fluxguard_drift_stuck_since_timestamp_seconds{reason="Suspended", name="pay"}', values: 0x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 39m, exp_samples: []}
      - {expr: *firing, eval_time: 42m, exp_samples: [{labels: '{alertname="FluxguardManagerStuck"}', value: 1}]}

  - name: the watcher's Pod goes
    interval: 1m
    input_series:
      - *up
      - {series: 'up{job="fluxguard-drift-watcher"}', values: 1x30 stale}
      - {series: 'fluxguard_drift_last_success_timestamp_seconds', values: 0x30 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: []}
      - {expr: *firing, eval_time: 50m, exp_samples: [{labels: '{alertname="FluxguardWatcherStopped"}', value: 1}]}

  - name: the watcher runs, and finishes no pass
    interval: 1m
    input_series:
      - {series: 'up{job="fluxguard"}', values: 1x160}
      - {series: 'up{job="fluxguard-drift-watcher"}', values: 1x160}
      - {series: 'fluxguard_drift_last_success_timestamp_seconds', values: 0x160}
    promql_expr_test:
      - {expr: *firing, eval_time: 140m, exp_samples: []}
      - {expr: *firing, eval_time: 155m, exp_samples: [{labels: '{alertname="FluxguardWatcherStopped"}', value: 1}]}

  - name: one release that passes unjudged is an alert
    interval: 1m
    input_series:
      - *up
      - {series: 'fluxguard_decision_reasons_total{reason="ReleaseUnjudged", verdict="warned"}', values: 0x10 1x50}
      - {series: 'fluxguard_decision_reasons_total{reason="Locked", verdict="denied"}', values: 0+1x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 13m, exp_samples: [{labels: '{alertname="FluxguardReleaseUnjudged"}', value: 1}]}
      - {expr: *firing, eval_time: 40m, exp_samples: []}
