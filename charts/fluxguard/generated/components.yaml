# Generated from manifests/ by "make generate". DO NOT EDIT.
- changes:
  - operation: set
    path:
    - Certificate/fluxguard-system/fluxguard
    value:
      apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata:
        name: fluxguard
        namespace: fluxguard-system
      spec:
        dnsNames:
        - fluxguard.fluxguard-system.svc
        duration: 2160h
        issuerRef:
          name: fluxguard-ca
        privateKey:
          algorithm: ECDSA
          rotationPolicy: Always
        renewBefore: 720h
        secretName: fluxguard-tls
        usages:
        - digital signature
        - server auth
  - operation: set
    path:
    - Certificate/fluxguard-system/fluxguard-ca
    value:
      apiVersion: cert-manager.io/v1
      kind: Certificate
      metadata:
        name: fluxguard-ca
        namespace: fluxguard-system
      spec:
        commonName: fluxguard-ca
        duration: 87600h
        isCA: true
        issuerRef:
          name: fluxguard-self-signed
        privateKey:
          algorithm: ECDSA
          rotationPolicy: Never
        secretName: fluxguard-ca
  - operation: set
    path:
    - Issuer/fluxguard-system/fluxguard-ca
    value:
      apiVersion: cert-manager.io/v1
      kind: Issuer
      metadata:
        name: fluxguard-ca
        namespace: fluxguard-system
      spec:
        ca:
          secretName: fluxguard-ca
  - operation: set
    path:
    - Issuer/fluxguard-system/fluxguard-self-signed
    value:
      apiVersion: cert-manager.io/v1
      kind: Issuer
      metadata:
        name: fluxguard-self-signed
        namespace: fluxguard-system
      spec:
        selfSigned: {}
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - metadata
    - annotations
    - cert-manager.io/inject-ca-from
    value: fluxguard-system/fluxguard
  name: cert-manager
- changes:
  - operation: set
    path:
    - ClusterRole/fluxguard-drift-watcher
    value:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata:
        name: fluxguard-drift-watcher
      rules:
      - apiGroups:
        - '*'
        resources:
        - '*'
        verbs:
        - list
        - watch
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
      - apiGroups:
        - ""
        resources:
        - events
        verbs:
        - create
        - patch
  - operation: set
    path:
    - ClusterRoleBinding/fluxguard-drift-watcher
    value:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: fluxguard-drift-watcher
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: ClusterRole
        name: fluxguard-drift-watcher
      subjects:
      - kind: ServiceAccount
        name: fluxguard-drift-watcher
        namespace: fluxguard-system
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard-drift-watcher
    value:
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        labels:
          app.kubernetes.io/component: drift-watcher
          app.kubernetes.io/name: fluxguard
        name: fluxguard-drift-watcher
        namespace: fluxguard-system
      spec:
        replicas: 1
        selector:
          matchLabels:
            app.kubernetes.io/component: drift-watcher
            app.kubernetes.io/name: fluxguard
        strategy:
          type: Recreate
        template:
          metadata:
            annotations:
              prometheus.io/port: "8080"
              prometheus.io/scrape: "true"
            labels:
              app.kubernetes.io/component: drift-watcher
              app.kubernetes.io/name: fluxguard
          spec:
            containers:
            - args:
              - drift
              - --all-namespaces
              - --trigger=interval,resource
              - --interval=1h
              - --output=json
              - --events
              - --metrics-address=:8080
              command:
              - /kubectl-fluxguard
              env:
              - name: HOME
                value: /tmp
              - name: GOMAXPROCS
                value: "1"
              - name: GOMEMLIMIT
                value: 400MiB
              image: ghcr.io/fluxguard/fluxguard
              livenessProbe:
                failureThreshold: 6
                httpGet:
                  path: /healthz
                  port: metrics
                timeoutSeconds: 5
              name: watcher
              ports:
              - containerPort: 8080
                name: metrics
              readinessProbe:
                httpGet:
                  path: /readyz
                  port: metrics
                periodSeconds: 5
                timeoutSeconds: 5
              resources:
                limits:
                  memory: 1Gi
                requests:
                  cpu: 50m
                  memory: 256Mi
              securityContext:
                allowPrivilegeEscalation: false
                capabilities:
                  drop:
                  - ALL
                readOnlyRootFilesystem: true
              volumeMounts:
              - mountPath: /tmp
                name: tmp
            nodeSelector:
              kubernetes.io/os: linux
            securityContext:
              runAsNonRoot: true
              seccompProfile:
                type: RuntimeDefault
            serviceAccountName: fluxguard-drift-watcher
            volumes:
            - emptyDir:
                sizeLimit: 2Gi
              name: tmp
  - operation: set
    path:
    - Role/flux-system/fluxguard-drift-watcher
    value:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
        name: fluxguard-drift-watcher
        namespace: flux-system
      rules:
      - apiGroups:
        - ""
        resources:
        - services
        verbs:
        - get
      - apiGroups:
        - ""
        resources:
        - pods/portforward
        verbs:
        - create
  - operation: set
    path:
    - RoleBinding/flux-system/fluxguard-drift-watcher
    value:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata:
        name: fluxguard-drift-watcher
        namespace: flux-system
      roleRef:
        apiGroup: rbac.authorization.k8s.io
        kind: Role
        name: fluxguard-drift-watcher
      subjects:
      - kind: ServiceAccount
        name: fluxguard-drift-watcher
        namespace: fluxguard-system
  - operation: set
    path:
    - Service/fluxguard-system/fluxguard-drift-watcher
    value:
      apiVersion: v1
      kind: Service
      metadata:
        labels:
          app.kubernetes.io/component: drift-watcher
          app.kubernetes.io/name: fluxguard
        name: fluxguard-drift-watcher
        namespace: fluxguard-system
      spec:
        ports:
        - name: metrics
          port: 8080
          targetPort: metrics
        selector:
          app.kubernetes.io/component: drift-watcher
          app.kubernetes.io/name: fluxguard
  - operation: set
    path:
    - ServiceAccount/fluxguard-system/fluxguard-drift-watcher
    value:
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        labels:
          app.kubernetes.io/component: drift-watcher
          app.kubernetes.io/name: fluxguard
        name: fluxguard-drift-watcher
        namespace: fluxguard-system
  name: drift-watcher
- changes:
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - strategy
    - rollingUpdate
    - maxSurge
    value: 0
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - strategy
    - rollingUpdate
    - maxUnavailable
    value: 1
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - args
    value:
    - --webhook-address=:19443
    - --metrics-address=:19480
    - --health-address=:19481
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - ports
    - health
    - containerPort
    value: 19481
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - ports
    - metrics
    - containerPort
    value: 19480
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - ports
    - webhook
    - containerPort
    value: 19443
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - dnsPolicy
    value: ClusterFirstWithHostNet
  - operation: set
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - hostNetwork
    value: true
  - operation: set
    path:
    - Namespace/fluxguard-system
    - metadata
    - labels
    - pod-security.kubernetes.io/enforce
    value: privileged
  - operation: set
    path:
    - Namespace/fluxguard-system
    - metadata
    - labels
    - pod-security.kubernetes.io/warn
    value: privileged
  name: host-network
- changes:
  - operation: set
    path:
    - ConfigMap/fluxguard-system/fluxguard-dashboard
    value:
      apiVersion: v1
      data:
        fluxguard.json: |
          {
            "uid": "fluxguard",
            "title": "fluxguard",
            "tags": [
              "flux"
            ],
            "schemaVersion": 39,
            "refresh": "30s",
            "time": {
              "from": "now-6h",
              "to": "now"
            },
            "templating": {
              "list": [
                {
                  "name": "datasource",
                  "label": "Data source",
                  "type": "datasource",
                  "query": "prometheus"
                }
              ]
            },
            "panels": [
              {
                "id": 1,
                "type": "stat",
                "title": "Replicas up",
                "gridPos": {
                  "x": 0,
                  "y": 0,
                  "w": 4,
                  "h": 4
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "noValue": "0",
                    "thresholds": {
                      "mode": "absolute",
                      "steps": [
                        {
                          "color": "text",
                          "value": null
                        }
                      ]
                    }
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "sum(up{job=\"fluxguard\"})",
                    "instant": true
                  }
                ]
              },
              {
                "id": 2,
                "type": "stat",
                "title": "Locks",
                "gridPos": {
                  "x": 4,
                  "y": 0,
                  "w": 4,
                  "h": 4
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "noValue": "0",
                    "thresholds": {
                      "mode": "absolute",
                      "steps": [
                        {
                          "color": "text",
                          "value": null
                        }
                      ]
                    }
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "sum(max by (scope) (fluxguard_locks))",
                    "instant": true
                  }
                ]
              },
              {
                "id": 3,
                "type": "stat",
                "title": "Next lock expires",
                "gridPos": {
                  "x": 8,
                  "y": 0,
                  "w": 4,
                  "h": 4
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "dateTimeFromNow",
                    "noValue": "never",
                    "thresholds": {
                      "mode": "absolute",
                      "steps": [
                        {
                          "color": "text",
                          "value": null
                        }
                      ]
                    }
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "min(fluxguard_lock_next_expiry_timestamp_seconds) * 1000",
                    "instant": true
                  }
                ]
              },
              {
                "id": 4,
                "type": "stat",
                "title": "Poison entries",
                "gridPos": {
                  "x": 12,
                  "y": 0,
                  "w": 4,
                  "h": 4
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "thresholds": {
                      "mode": "absolute",
                      "steps": [
                        {
                          "color": "text",
                          "value": null
                        }
                      ]
                    }
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "max(fluxguard_poison_entries)",
                    "instant": true
                  }
                ]
              },
              {
                "id": 5,
                "type": "stat",
                "title": "Stalled managers",
                "gridPos": {
                  "x": 16,
                  "y": 0,
                  "w": 4,
                  "h": 4
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "thresholds": {
                      "mode": "absolute",
                      "steps": [
                        {
                          "color": "green",
                          "value": null
                        },
                        {
                          "color": "red",
                          "value": 1
                        }
                      ]
                    }
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "max(fluxguard_stalled_managers)",
                    "instant": true
                  }
                ],
                "description": "Flux objects that fail because fluxguard refuses one of their writes."
              },
              {
                "id": 6,
                "type": "stat",
                "title": "Certificate expires",
                "gridPos": {
                  "x": 20,
                  "y": 0,
                  "w": 4,
                  "h": 4
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "dateTimeFromNow",
                    "thresholds": {
                      "mode": "absolute",
                      "steps": [
                        {
                          "color": "text",
                          "value": null
                        }
                      ]
                    }
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "min(fluxguard_certificate_expiry_timestamp_seconds) * 1000",
                    "instant": true
                  }
                ]
              },
              {
                "id": 7,
                "type": "timeseries",
                "title": "Denials, warnings and errors",
                "gridPos": {
                  "x": 0,
                  "y": 4,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "reqps"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "sum by (rule, verdict) (rate(fluxguard_decisions_total{verdict!=\"allowed\"}[$__rate_interval]))",
                    "legendFormat": "{{rule}} {{verdict}}"
                  }
                ]
              },
              {
                "id": 12,
                "type": "timeseries",
                "title": "Reasons",
                "gridPos": {
                  "x": 8,
                  "y": 4,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "reqps"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "sum by (reason, verdict) (rate(fluxguard_decision_reasons_total[$__rate_interval])) > 0",
                    "legendFormat": "{{reason}} {{verdict}}"
                  }
                ],
                "description": "The reason codes of denials and warnings."
              },
              {
                "id": 8,
                "type": "timeseries",
                "title": "Reviews",
                "gridPos": {
                  "x": 16,
                  "y": 4,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "reqps"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "sum by (rule) (rate(fluxguard_decisions_total[$__rate_interval]))",
                    "legendFormat": "{{rule}}"
                  }
                ]
              },
              {
                "id": 9,
                "type": "timeseries",
                "title": "Time to decide, 99th percentile",
                "gridPos": {
                  "x": 0,
                  "y": 12,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "s"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "histogram_quantile(0.99, sum by (rule, le) (rate(fluxguard_decision_duration_seconds_bucket[$__rate_interval])))",
                    "legendFormat": "{{rule}}"
                  }
                ]
              },
              {
                "id": 10,
                "type": "timeseries",
                "title": "Calls that failed",
                "gridPos": {
                  "x": 8,
                  "y": 12,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "reqps"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "sum(rate(apiserver_admission_webhook_rejection_count{name=~\".+[.]fluxguard[.]io\", error_type=\"calling_webhook_error\"}[$__rate_interval]))",
                    "legendFormat": "write refused"
                  },
                  {
                    "refId": "B",
                    "expr": "sum(rate(apiserver_admission_webhook_fail_open_count{name=~\".+[.]fluxguard[.]io\"}[$__rate_interval]))",
                    "legendFormat": "write admitted unchecked"
                  }
                ],
                "description": "As the API server counts them; empty unless Prometheus scrapes it."
              },
              {
                "id": 11,
                "type": "timeseries",
                "title": "Memory",
                "gridPos": {
                  "x": 16,
                  "y": 12,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "bytes"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "process_resident_memory_bytes{job=\"fluxguard\"}",
                    "legendFormat": "{{pod}}"
                  }
                ]
              },
              {
                "id": 12,
                "type": "row",
                "title": "Drift watcher",
                "collapsed": false,
                "gridPos": {
                  "x": 0,
                  "y": 20,
                  "w": 24,
                  "h": 1
                }
              },
              {
                "id": 13,
                "type": "timeseries",
                "title": "Drifted objects",
                "gridPos": {
                  "x": 0,
                  "y": 21,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "short"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "max by (reason, kind, object_namespace, name) (fluxguard_drift_findings{reason=~\"Drifted|DriftUnknown\"})",
                    "legendFormat": "{{kind}}/{{object_namespace}}/{{name}}: {{reason}}"
                  }
                ]
              },
              {
                "id": 14,
                "type": "timeseries",
                "title": "Stuck for",
                "gridPos": {
                  "x": 8,
                  "y": 21,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "s"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "time() - min by (reason, kind, object_namespace, name) (fluxguard_drift_stuck_since_timestamp_seconds)",
                    "legendFormat": "{{kind}}/{{object_namespace}}/{{name}}: {{reason}}"
                  }
                ]
              },
              {
                "id": 15,
                "type": "timeseries",
                "title": "Since the last pass",
                "gridPos": {
                  "x": 16,
                  "y": 21,
                  "w": 8,
                  "h": 8
                },
                "datasource": {
                  "type": "prometheus",
                  "uid": "${datasource}"
                },
                "fieldConfig": {
                  "defaults": {
                    "unit": "s"
                  }
                },
                "targets": [
                  {
                    "refId": "A",
                    "expr": "time() - max(fluxguard_drift_last_success_timestamp_seconds > 0)",
                    "legendFormat": "last success"
                  }
                ]
              }
            ]
          }
      kind: ConfigMap
      metadata:
        annotations:
          kustomize.toolkit.fluxcd.io/substitute: disabled
        labels:
          grafana_dashboard: "1"
        name: fluxguard-dashboard
        namespace: fluxguard-system
  - operation: set
    path:
    - PrometheusRule/fluxguard-system/fluxguard
    value:
      apiVersion: monitoring.coreos.com/v1
      kind: PrometheusRule
      metadata:
        labels:
          release: kube-prometheus-stack
        name: fluxguard
        namespace: fluxguard-system
      spec:
        groups:
        - name: fluxguard
          rules:
          - alert: FluxguardDown
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-webhook-is-down
              summary: No replica of the fluxguard webhook is up, so writes to guarded
                objects are refused.
            expr: absent(up{job="fluxguard"} == 1)
            for: 5m
            labels:
              severity: critical
          - alert: FluxguardUnreachable
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-webhook-is-down
              summary: The API server refuses writes because it cannot call the fluxguard
                webhook.
            expr: sum(rate(apiserver_admission_webhook_rejection_count{name=~".+[.]fluxguard[.]io",
              error_type="calling_webhook_error"}[5m])) > 0
            for: 10m
            labels:
              severity: critical
          - alert: FluxguardErrors
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#decisions-fail-or-are-slow
              summary: fluxguard fails to decide requests under its {{ $labels.rule
                }} rule.
            expr: sum by (rule) (rate(fluxguard_decisions_total{verdict="error"}[5m]))
              > 0
            for: 10m
            labels:
              severity: warning
          - alert: FluxguardReleaseUnjudged
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-release-passed-unjudged
              summary: fluxguard has admitted a Helm release that it could not judge
                whole.
            expr: sum(increase(fluxguard_decision_reasons_total{reason=~"ReleaseUnjudged|ReleaseUnreadable"}[15m]))
              > 0
            labels:
              severity: warning
          - alert: FluxguardSlow
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#decisions-fail-or-are-slow
              summary: One in a hundred decisions under the {{ $labels.rule }} rule
                takes over half a second.
            expr: histogram_quantile(0.99, sum by (rule, le) (rate(fluxguard_decision_duration_seconds_bucket[5m])))
              > 0.5
            for: 15m
            labels:
              severity: warning
          - alert: FluxguardManagerStalled
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-kustomization-is-stalled-by-a-denial
              summary: A Flux object is not Ready, because fluxguard refuses one of
                its writes.
            expr: max(max_over_time(fluxguard_stalled_managers[2m])) > 0
            for: 15m
            labels:
              severity: warning
          - alert: FluxguardDataLeftBehind
            annotations:
              description: kubectl fluxguard status -A shows each object, and the
                kubectl delete command for it.
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#data-is-left-behind
              summary: Flux has dropped data of the kind {{ $labels.kind }}, and fluxguard
                has kept it.
            expr: max by (kind, object_namespace) (fluxguard_left_behind_objects)
              > 0
            for: 1h
            labels:
              severity: warning
          - alert: FluxguardLockExpiring
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-lock-is-about-to-expire
              summary: A lock expires within 15 minutes, and Flux will then apply
                what is in Git.
            expr: min(fluxguard_lock_next_expiry_timestamp_seconds) - time() < 15
              * 60
            labels:
              severity: warning
          - alert: FluxguardCertificateExpiring
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-certificate-is-about-to-expire
              summary: The certificate of the fluxguard webhook expires within 14
                days.
            expr: min(fluxguard_certificate_expiry_timestamp_seconds) - time() < 14
              * 24 * 3600
            for: 15m
            labels:
              severity: warning
        - name: fluxguard-drift
          rules:
          - alert: FluxguardDriftLasts
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#drift-lasts
              summary: '{{ $labels.kind }}/{{ $labels.object_namespace }}/{{ $labels.name
                }} has been {{ $labels.reason }} for an hour.'
            expr: max by (reason, kind, object_namespace, name) (fluxguard_drift_findings{reason=~"Drifted|DriftUnknown"})
              > 0
            for: 1h
            labels:
              severity: warning
          - alert: FluxguardManagerStuck
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#a-manager-is-stuck
              summary: 'Git has not reached {{ $labels.kind }}/{{ $labels.object_namespace
                }}/{{ $labels.name }} for 30 minutes: {{ $labels.reason }}.'
            expr: time() - min by (reason, kind, object_namespace, name) (fluxguard_drift_stuck_since_timestamp_seconds{reason!="Suspended"})
              > 30 * 60
            labels:
              severity: warning
          - alert: FluxguardWatcherStopped
            annotations:
              runbook_url: https://github.com/fluxguard/fluxguard/blob/main/docs/runbook.md#the-drift-watcher-has-stopped
              summary: The drift watcher has stopped, so drift goes unreported.
            expr: |
              count(count_over_time(up{job="fluxguard-drift-watcher"}[1d]))
              unless on () (time() - fluxguard_drift_last_success_timestamp_seconds < 135 * 60)
            for: 15m
            labels:
              severity: warning
  - operation: set
    path:
    - ServiceMonitor/fluxguard-system/fluxguard
    value:
      apiVersion: monitoring.coreos.com/v1
      kind: ServiceMonitor
      metadata:
        labels:
          release: kube-prometheus-stack
        name: fluxguard
        namespace: fluxguard-system
      spec:
        endpoints:
        - interval: 30s
          port: metrics
        selector:
          matchExpressions:
          - key: app.kubernetes.io/component
            operator: In
            values:
            - webhook
            - drift-watcher
          matchLabels:
            app.kubernetes.io/name: fluxguard
  name: monitoring
- changes:
  - operation: set
    path:
    - NetworkPolicy/fluxguard-system/fluxguard
    value:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata:
        labels:
          app.kubernetes.io/part-of: fluxguard
        name: fluxguard
        namespace: fluxguard-system
      spec:
        ingress:
        - from:
          - ipBlock:
              cidr: the-addresses-of-the-control-plane
          ports:
          - port: 9443
        - from:
          - namespaceSelector:
              matchLabels:
                kubernetes.io/metadata.name: kube-system
            podSelector:
              matchLabels:
                k8s-app: konnectivity-agent
          ports:
          - port: 9443
        - from:
          - namespaceSelector: {}
            podSelector:
              matchExpressions:
              - key: app.kubernetes.io/name
                operator: In
                values:
                - prometheus
                - prometheus-agent
          ports:
          - port: 8080
        podSelector:
          matchLabels:
            app.kubernetes.io/component: webhook
            app.kubernetes.io/name: fluxguard
        policyTypes:
        - Ingress
  name: network-policy
- changes:
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - args
    value:
    - --protect-data=false
  - operation: drop
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    value: protect-data-manager.fluxguard.io
  - operation: drop
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    value: protect-data-owner.fluxguard.io
  - operation: drop
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    value: protect-data.fluxguard.io
  name: no-protect-data
- changes:
  - operation: drop
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    value: release.fluxguard.io
  name: no-release-rule
- changes:
  - operation: set
    path:
    - Role/flux-system/fluxguard-oncall
    value:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: Role
      metadata:
        labels:
          app.kubernetes.io/part-of: fluxguard
        name: fluxguard-oncall
        namespace: flux-system
      rules:
      - apiGroups:
        - ""
        resources:
        - pods/portforward
        verbs:
        - create
  name: oncall
- changes:
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - args
    value:
    - --owner-all-kinds
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - owner-open.fluxguard.io
    - rules
    value:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - '*'
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - externalartifacts/status
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - owner.fluxguard.io
    - rules
    value:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - '*'
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - externalartifacts/status
  name: owner-all-kinds
- changes:
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - args
    value:
    - --protect-data=true
  name: protect-data
- changes:
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - args
    value:
    - --notify-address=http://notification-controller.flux-system.svc/
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard-drift-watcher
    - spec
    - template
    - spec
    - containers
    - watcher
    - args
    value:
    - --notify-address=http://notification-controller.flux-system.svc/
  - operation: set
    path:
    - NetworkPolicy/flux-system/fluxguard-notify
    value:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata:
        labels:
          app.kubernetes.io/part-of: fluxguard
        name: fluxguard-notify
        namespace: flux-system
      spec:
        ingress:
        - from:
          - namespaceSelector:
              matchLabels:
                kubernetes.io/metadata.name: fluxguard-system
            podSelector:
              matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values:
                - webhook
                - drift-watcher
          ports:
          - port: 9090
        - from:
          - podSelector: {}
        - ports:
          - port: 9292
          - port: 8080
        podSelector:
          matchLabels:
            app: notification-controller
        policyTypes:
        - Ingress
  name: notify
- changes:
  - operation: extend
    path:
    - Deployment/fluxguard-system/fluxguard
    - spec
    - template
    - spec
    - containers
    - webhook
    - args
    value:
    - --mode=warn
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - metadata
    - annotations
    - fluxguard.io/failure-policy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - exempt.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - freeze-active.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - freeze-namespace.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - freeze.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - gate.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - hold.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - lock.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - owner.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - poison.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - protect-container.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - protect-data-owner.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - protect-data.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - protect.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - prune-volume.fluxguard.io
    - failurePolicy
    value: Ignore
  - operation: set
    path:
    - ValidatingWebhookConfiguration/fluxguard
    - webhooks
    - transferred.fluxguard.io
    - failurePolicy
    value: Ignore
  name: warn
