# Generated from internal/match by "make generate". DO NOT EDIT.
# docs/design/architecture.md says what each webhook is for.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  annotations:
    admissions.enforcer/disabled: "true"
  name: fluxguard
webhooks:
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/lock
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: object != oldObject
    name: changes-something
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  name: lock.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchExpressions:
    - key: fluxguard.io/locked
      operator: Exists
    - key: fluxguard.io/locked
      operator: NotIn
      values:
      - "false"
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - '*'
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - pods/ephemeralcontainers
    - pods/resize
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/hold
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
    name: not-by-fluxguard
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: (request.operation == 'DELETE' || object.?spec.?suspend != oldObject.?spec.?suspend
      || ['fluxguard.io/held', 'kustomize.toolkit.fluxcd.io/reconcile'].exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) || ['fluxguard.io/held-for',
      'fluxcd.controlplane.io/reconcile', 'source.extensions.fluxcd.io/reconcile'].exists(key,
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
    name: touches-the-hold
  name: hold.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      fluxguard.io/held: "true"
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/scale
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: object != oldObject
    name: changes-something
  name: scale.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - '*/scale'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/contents
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  name: contents.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - namespaces
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/gate
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: (object == null || oldObject == null || object.?spec != oldObject.?spec
      || ['fluxguard.io/gated'].exists(key, object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])
      || ['fluxguard.io/follows', 'fluxguard.io/approved-by', 'fluxguard.io/approved-at',
      'fluxguard.io/approval-reason'].exists(key, object.metadata.?annotations[?key]
      != oldObject.metadata.?annotations[?key]))
    name: may-move-the-gate
  name: gate.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      fluxguard.io/gated: "true"
  rules:
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - gitrepositories
    - ocirepositories
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/freeze
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: '(!(oldObject == null ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) || !(request.operation == ''DELETE'') && (request.options.?fieldManager.orValue('''').startsWith(''kubectl'')
      || request.options.?fieldManager.orValue('''') == ''kustomize-controller'' ||
      !request.userInfo.username.startsWith(''system:'') && !(request.options.?fieldManager.orValue('''')
      in [''helm'', ''helm-controller'']) && !(oldObject == null && (request.kind.kind
      == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
      ''Pod'' && request.kind.group == ''''))))'
    name: not-by-its-controller
  - expression: '!(request.userInfo.username.startsWith(''system:serviceaccount:'')
      && request.options.?fieldManager.orValue('''') == ''Reloader'' && request.operation
      == ''UPDATE'')'
    name: not-by-reloader
  - expression: (request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      || object.?template != oldObject.?template || object.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) && !oldObject.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) && (request.options.?fieldManager.orValue('').startsWith('kubectl')
      || request.options.?fieldManager.orValue('') == 'kustomize-controller' || !request.userInfo.username.startsWith('system:')
      && !(request.options.?fieldManager.orValue('') in ['helm', 'helm-controller'])
      && !(oldObject == null && (request.kind.kind == 'ReplicaSet' && request.kind.group
      == 'apps' || request.kind.kind == 'Pod' && request.kind.group == ''))))
    name: changes-the-spec
  name: freeze.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
    - key: fluxguard.io/locked
      operator: Exists
    - key: fluxguard.io/locked
      operator: NotIn
      values:
      - "false"
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - deployments
    - statefulsets
    - daemonsets
    - replicasets
  - apiGroups:
    - batch
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - jobs
    - cronjobs
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - pods
    - replicationcontrollers
    - podtemplates
  - apiGroups:
    - argoproj.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - rollouts
  - apiGroups:
    - keda.sh
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - scaledjobs
  - apiGroups:
    - apps.kruise.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - clonesets
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/freeze
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: '(!(oldObject == null ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) || !(request.operation == ''DELETE'') && (request.options.?fieldManager.orValue('''').startsWith(''kubectl'')
      || request.options.?fieldManager.orValue('''') == ''kustomize-controller'' ||
      !request.userInfo.username.startsWith(''system:'') && !(request.options.?fieldManager.orValue('''')
      in [''helm'', ''helm-controller'']) && !(oldObject == null && (request.kind.kind
      == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
      ''Pod'' && request.kind.group == ''''))))'
    name: not-by-its-controller
  - expression: '!(request.userInfo.username.startsWith(''system:serviceaccount:'')
      && request.options.?fieldManager.orValue('''') == ''Reloader'' && request.operation
      == ''UPDATE'')'
    name: not-by-reloader
  - expression: (request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      || object.?template != oldObject.?template || object.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) && !oldObject.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) && (request.options.?fieldManager.orValue('').startsWith('kubectl')
      || request.options.?fieldManager.orValue('') == 'kustomize-controller' || !request.userInfo.username.startsWith('system:')
      && !(request.options.?fieldManager.orValue('') in ['helm', 'helm-controller'])
      && !(oldObject == null && (request.kind.kind == 'ReplicaSet' && request.kind.group
      == 'apps' || request.kind.kind == 'Pod' && request.kind.group == ''))))
    name: changes-the-spec
  name: freeze-active.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
    - key: fluxguard.io/freeze
      operator: In
      values:
      - active
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - deployments
    - statefulsets
    - daemonsets
    - replicasets
  - apiGroups:
    - batch
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - jobs
    - cronjobs
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - pods
    - replicationcontrollers
    - podtemplates
  - apiGroups:
    - argoproj.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - rollouts
  - apiGroups:
    - keda.sh
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - scaledjobs
  - apiGroups:
    - apps.kruise.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - clonesets
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/freeze
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: '(!(oldObject == null ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) || !(request.operation == ''DELETE'') && (request.options.?fieldManager.orValue('''').startsWith(''kubectl'')
      || request.options.?fieldManager.orValue('''') == ''kustomize-controller'' ||
      !request.userInfo.username.startsWith(''system:'') && !(request.options.?fieldManager.orValue('''')
      in [''helm'', ''helm-controller'']) && !(oldObject == null && (request.kind.kind
      == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
      ''Pod'' && request.kind.group == ''''))))'
    name: not-by-its-controller
  - expression: '!(request.userInfo.username.startsWith(''system:serviceaccount:'')
      && request.options.?fieldManager.orValue('''') == ''Reloader'' && request.operation
      == ''UPDATE'')'
    name: not-by-reloader
  - expression: (request.operation != 'UPDATE' || object.?spec != oldObject.?spec
      || object.?template != oldObject.?template || object.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) && !oldObject.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false)) && (request.options.?fieldManager.orValue('').startsWith('kubectl')
      || request.options.?fieldManager.orValue('') == 'kustomize-controller' || !request.userInfo.username.startsWith('system:')
      && !(request.options.?fieldManager.orValue('') in ['helm', 'helm-controller'])
      && !(oldObject == null && (request.kind.kind == 'ReplicaSet' && request.kind.group
      == 'apps' || request.kind.kind == 'Pod' && request.kind.group == ''))))
    name: changes-the-spec
  name: freeze-scheduled.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
    - key: fluxguard.io/freeze
      operator: In
      values:
      - scheduled
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - deployments
    - statefulsets
    - daemonsets
    - replicasets
  - apiGroups:
    - batch
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - jobs
    - cronjobs
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - pods
    - replicationcontrollers
    - podtemplates
  - apiGroups:
    - argoproj.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - rollouts
  - apiGroups:
    - keda.sh
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - scaledjobs
  - apiGroups:
    - apps.kruise.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - clonesets
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/freeze
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: object != oldObject
    name: changes-something
  - expression: '(request.kind.kind == ''Deployment'' && request.kind.group == ''apps''
      || request.kind.kind == ''StatefulSet'' && request.kind.group == ''apps'' ||
      request.kind.kind == ''DaemonSet'' && request.kind.group == ''apps'' || request.kind.kind
      == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
      ''Job'' && request.kind.group == ''batch'' || request.kind.kind == ''CronJob''
      && request.kind.group == ''batch'' || request.kind.kind == ''Pod'' && request.kind.group
      == '''' || request.kind.kind == ''ReplicationController'' && request.kind.group
      == '''' || request.kind.kind == ''PodTemplate'' && request.kind.group == ''''
      || request.kind.kind == ''Rollout'' && request.kind.group == ''argoproj.io''
      || request.kind.kind == ''ScaledJob'' && request.kind.group == ''keda.sh'' ||
      request.kind.kind == ''CloneSet'' && request.kind.group == ''apps.kruise.io'')
      ? request.userInfo.username.startsWith(''system:serviceaccount:'') && request.options.?fieldManager.orValue('''')
      == ''Reloader'' && request.operation == ''UPDATE'' : (request.operation == ''DELETE''
      ? request.userInfo.username.startsWith(''system:serviceaccount:'') && ([''kustomize.toolkit.fluxcd.io/name'',
      ''helm.toolkit.fluxcd.io/name'', ''source.extensions.fluxcd.io/generator'',
      ''resourceset.fluxcd.controlplane.io/name'', ''fluxcd.controlplane.io/name''].exists(key,
      oldObject.metadata.?labels[?key].hasValue())) : request.userInfo.username.startsWith(''system:serviceaccount:'')
      && request.options.?fieldManager.orValue('''') in [''kustomize-controller'',
      ''flux-operator''])'
    name: by-flux-or-reloader
  name: freeze-flux.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
    - key: fluxguard.io/locked
      operator: Exists
    - key: fluxguard.io/locked
      operator: NotIn
      values:
      - "false"
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - '*'
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/freeze
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: object != oldObject
    name: changes-something
  - expression: '(request.kind.kind == ''Deployment'' && request.kind.group == ''apps''
      || request.kind.kind == ''StatefulSet'' && request.kind.group == ''apps'' ||
      request.kind.kind == ''DaemonSet'' && request.kind.group == ''apps'' || request.kind.kind
      == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
      ''Job'' && request.kind.group == ''batch'' || request.kind.kind == ''CronJob''
      && request.kind.group == ''batch'' || request.kind.kind == ''Pod'' && request.kind.group
      == '''' || request.kind.kind == ''ReplicationController'' && request.kind.group
      == '''' || request.kind.kind == ''PodTemplate'' && request.kind.group == ''''
      || request.kind.kind == ''Rollout'' && request.kind.group == ''argoproj.io''
      || request.kind.kind == ''ScaledJob'' && request.kind.group == ''keda.sh'' ||
      request.kind.kind == ''CloneSet'' && request.kind.group == ''apps.kruise.io'')
      ? request.userInfo.username.startsWith(''system:serviceaccount:'') && request.options.?fieldManager.orValue('''')
      == ''Reloader'' && request.operation == ''UPDATE'' : (request.operation == ''DELETE''
      ? request.userInfo.username.startsWith(''system:serviceaccount:'') && ([''kustomize.toolkit.fluxcd.io/name'',
      ''helm.toolkit.fluxcd.io/name'', ''source.extensions.fluxcd.io/generator'',
      ''resourceset.fluxcd.controlplane.io/name'', ''fluxcd.controlplane.io/name''].exists(key,
      oldObject.metadata.?labels[?key].hasValue())) : request.userInfo.username.startsWith(''system:serviceaccount:'')
      && request.options.?fieldManager.orValue('''') in [''kustomize-controller'',
      ''flux-operator''])'
    name: by-flux-or-reloader
  name: freeze-flux-scheduled.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
    - key: fluxguard.io/freeze
      operator: Exists
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - '*'
    scope: Namespaced
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/schedule
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
    name: not-by-fluxguard
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: (request.operation == 'DELETE' || ['fluxguard.io/freeze'].exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) || ['fluxguard.io/freeze-windows'].exists(key,
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
    name: deletes-it-or-its-marks
  name: freeze-namespace.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchExpressions:
    - key: fluxguard.io/freeze
      operator: In
      values:
      - active
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - namespaces
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/exempt
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: (oldObject == null || ['fluxguard.io/exempt'].exists(key, object.metadata.?labels[?key]
      != oldObject.metadata.?labels[?key]) || ['fluxguard.io/exempt-by', 'fluxguard.io/exempt-reason',
      'fluxguard.io/exempt-expires'].exists(key, object.metadata.?annotations[?key]
      != oldObject.metadata.?annotations[?key]))
    name: changes-the-exemption
  name: exempt.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchExpressions:
    - key: fluxguard.io/exempt
      operator: Exists
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/hold
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: request.options.?fieldManager.orValue('') in ['', 'flux', 'kubectl-patch']
      && !request.?dryRun.orValue(false) && object == oldObject
    name: may-be-a-suspend
  name: hold-suspend.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      fluxguard.io/held: "true"
  rules:
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - kustomizations
  - apiGroups:
    - helm.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - helmreleases
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - gitrepositories
    - ocirepositories
    - helmrepositories
    - helmcharts
    - buckets
  - apiGroups:
    - image.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - imagerepositories
    - imagepolicies
    - imageupdateautomations
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/schedule
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  name: freeze-new-namespace.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    resources:
    - namespaces
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/schedule
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object != oldObject
    name: changes-something
  name: schedule.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - fluxguard.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - freezes
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/poison
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: (oldObject == null || request.kind.kind == 'Pod' || object.metadata.?generation
      != oldObject.metadata.?generation) && !((request.userInfo.username.matches('^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$')
      || request.options.?fieldManager.orValue('') in ['helm', 'helm-controller']
      || (request.kind.kind == 'ReplicaSet' && request.kind.group == 'apps' || request.kind.kind
      == 'Pod' && request.kind.group == '' || request.kind.kind == 'Configuration'
      && request.kind.group == 'serving.knative.dev') && object.metadata.?ownerReferences.orValue([]).exists(ref,
      ref.?controller.orValue(false))) && ((request.kind.kind == 'ReplicaSet' && request.kind.group
      == 'apps' || request.kind.kind == 'Job' && request.kind.group == 'batch' ||
      request.kind.kind == 'Pod' && request.kind.group == '' || request.kind.kind
      == 'Configuration' && request.kind.group == 'serving.knative.dev') || object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('')
      == 'Helm'))
    name: not-by-a-controller-or-helm
  name: poison.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/poison
      port: 443
  failurePolicy: Ignore
  name: poison-open.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - deployments
    - statefulsets
    - daemonsets
    - replicasets
  - apiGroups:
    - batch
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - jobs
    - cronjobs
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - pods
    - replicationcontrollers
    - podtemplates
  - apiGroups:
    - argoproj.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - rollouts
  - apiGroups:
    - keda.sh
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - scaledjobs
  - apiGroups:
    - apps.kruise.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - clonesets
  - apiGroups:
    - postgresql.cnpg.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - clusters
    - poolers
    - imagecatalogs
    - clusterimagecatalogs
  - apiGroups:
    - monitoring.coreos.com
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - prometheuses
    - prometheusagents
    - alertmanagers
    - thanosrulers
  - apiGroups:
    - serving.knative.dev
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - services
    - configurations
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - pods/ephemeralcontainers
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/poison
      port: 443
  failurePolicy: Ignore
  name: poison-pods.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchExpressions:
    - key: app.kubernetes.io/managed-by
      operator: NotIn
      values:
      - Helm
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/poison-source
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: (oldObject == null || object.?spec.?url != oldObject.?spec.?url ||
      object.?spec.?ref != oldObject.?spec.?ref)
    name: names-another-artifact
  name: poison-source.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    resources:
    - ocirepositories
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/poisonimage
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object != oldObject
    name: changes-something
  name: poisonimage.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - fluxguard.io
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - poisonimages
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/owner
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
    name: not-by-fluxguard
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: (['kustomize.toolkit.fluxcd.io/name', 'kustomize.toolkit.fluxcd.io/namespace',
      'helm.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/namespace', 'source.extensions.fluxcd.io/generator',
      'resourceset.fluxcd.controlplane.io/name', 'resourceset.fluxcd.controlplane.io/namespace',
      'fluxcd.controlplane.io/name', 'fluxcd.controlplane.io/namespace', 'argocd.argoproj.io/instance',
      'app.kubernetes.io/instance', 'applyset.kubernetes.io/part-of', 'kro.run/instance-name',
      'kro.run/instance-namespace', 'kapp.k14s.io/app', 'instance.timoni.sh/name',
      'instance.timoni.sh/namespace'].exists(key, object.metadata.?labels[?key] !=
      oldObject.metadata.?labels[?key]) || ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace',
      'argocd.argoproj.io/tracking-id', 'config.k8s.io/owning-inventory', 'configsync.gke.io/manager',
      'objectset.rio.cattle.io/id'].exists(key, object.metadata.?annotations[?key]
      != oldObject.metadata.?annotations[?key]) || object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences)
    name: changes-marks
  - expression: '!(request.kind.kind == ''Namespace'' && request.kind.group == ''''
      || request.kind.kind == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')'
    name: judged-nowhere-else
  name: transferred.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      fluxguard.io/transferred: "true"
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/transfer
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object.metadata.?annotations[?'fluxguard.io/owner'] != oldObject.metadata.?annotations[?'fluxguard.io/owner']
    name: changes-the-owner
  name: transfer-history.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      fluxguard.io/transferred: "true"
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - UPDATE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/owner
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
    name: not-by-fluxguard
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: '([''kustomize.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/name'',
      ''source.extensions.fluxcd.io/generator'', ''resourceset.fluxcd.controlplane.io/name'',
      ''fluxcd.controlplane.io/name'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
      ''kapp.k14s.io/app'', ''instance.timoni.sh/name''].exists(key, oldObject.metadata.?labels[?key].hasValue())
      || [''meta.helm.sh/release-name'', ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'',
      ''configsync.gke.io/manager'', ''objectset.rio.cattle.io/id''].exists(key, oldObject.metadata.?annotations[?key].hasValue())
      || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager.matches(''^(argocd-controller|argocd-application-controller|Terraform|HashiCorp|terraform-provider-.*|pulumi-kubernetes.*|pulumi-resource-kubernetes.*|provider-kubernetes/.*|crossplane-.*)$''))
      || [''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue())
      || (request.kind.kind == ''Namespace'' && request.kind.group == '''' || request.kind.kind
      == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')
      && oldObject.metadata.?ownerReferences.orValue([]).exists(ref, ref.?controller.orValue(false))
      || request.kind.kind == ''ExternalArtifact'' && oldObject.?spec.?sourceRef.hasValue())
      && (request.operation == ''DELETE'' ? request.kind.group == '''' && request.kind.kind
      == ''Namespace'' : !(oldObject.metadata.?labels[?''fluxguard.io/shared''].orValue('''')
      == ''true'' && ![''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue()))
      && ([''kustomize.toolkit.fluxcd.io/name'', ''kustomize.toolkit.fluxcd.io/namespace'',
      ''helm.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/namespace'', ''source.extensions.fluxcd.io/generator'',
      ''resourceset.fluxcd.controlplane.io/name'', ''resourceset.fluxcd.controlplane.io/namespace'',
      ''fluxcd.controlplane.io/name'', ''fluxcd.controlplane.io/namespace'', ''argocd.argoproj.io/instance'',
      ''app.kubernetes.io/instance'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
      ''kro.run/instance-namespace'', ''kapp.k14s.io/app'', ''instance.timoni.sh/name'',
      ''instance.timoni.sh/namespace''].exists(key, object.metadata.?labels[?key]
      != oldObject.metadata.?labels[?key]) || [''meta.helm.sh/release-name'', ''meta.helm.sh/release-namespace'',
      ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'', ''configsync.gke.io/manager'',
      ''objectset.rio.cattle.io/id'', ''fluxguard.io/owner''].exists(key, object.metadata.?annotations[?key]
      != oldObject.metadata.?annotations[?key]) || object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences || request.kind.kind == ''ExternalArtifact''
      && object.?spec.?sourceRef != oldObject.?spec.?sourceRef || oldObject.metadata.?managedFields.orValue([]).exists(was,
      was.manager != request.options.?fieldManager.orValue('''') && !was.manager.matches(''^(kubectl-|before-first-apply$|fluxguard$|kube-)'')
      && !object.metadata.?managedFields.orValue([]).exists(now, now.manager == was.manager
      && now.operation == was.operation && now.?subresource == was.?subresource &&
      (now.?fieldsV1 == was.?fieldsV1 || now.?time != was.?time)))))'
    name: contends
  name: owner.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - namespaces
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - externalartifacts
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - externalartifacts/status
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/owner
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
    name: not-by-fluxguard
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: '!(([''kustomize.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/name'',
      ''source.extensions.fluxcd.io/generator'', ''resourceset.fluxcd.controlplane.io/name'',
      ''fluxcd.controlplane.io/name'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
      ''kapp.k14s.io/app'', ''instance.timoni.sh/name''].exists(key, oldObject.metadata.?labels[?key].hasValue())
      || [''meta.helm.sh/release-name'', ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'',
      ''configsync.gke.io/manager'', ''objectset.rio.cattle.io/id''].exists(key, oldObject.metadata.?annotations[?key].hasValue())
      || oldObject.metadata.?managedFields.orValue([]).exists(entry, entry.manager.matches(''^(argocd-controller|argocd-application-controller|Terraform|HashiCorp|terraform-provider-.*|pulumi-kubernetes.*|pulumi-resource-kubernetes.*|provider-kubernetes/.*|crossplane-.*)$''))
      || [''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue())
      || (request.kind.kind == ''Namespace'' && request.kind.group == '''' || request.kind.kind
      == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')
      && oldObject.metadata.?ownerReferences.orValue([]).exists(ref, ref.?controller.orValue(false))
      || request.kind.kind == ''ExternalArtifact'' && oldObject.?spec.?sourceRef.hasValue())
      && (request.operation == ''DELETE'' ? request.kind.group == '''' && request.kind.kind
      == ''Namespace'' : !(oldObject.metadata.?labels[?''fluxguard.io/shared''].orValue('''')
      == ''true'' && ![''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue()))
      && ([''kustomize.toolkit.fluxcd.io/name'', ''kustomize.toolkit.fluxcd.io/namespace'',
      ''helm.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/namespace'', ''source.extensions.fluxcd.io/generator'',
      ''resourceset.fluxcd.controlplane.io/name'', ''resourceset.fluxcd.controlplane.io/namespace'',
      ''fluxcd.controlplane.io/name'', ''fluxcd.controlplane.io/namespace'', ''argocd.argoproj.io/instance'',
      ''app.kubernetes.io/instance'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
      ''kro.run/instance-namespace'', ''kapp.k14s.io/app'', ''instance.timoni.sh/name'',
      ''instance.timoni.sh/namespace''].exists(key, object.metadata.?labels[?key]
      != oldObject.metadata.?labels[?key]) || [''meta.helm.sh/release-name'', ''meta.helm.sh/release-namespace'',
      ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'', ''configsync.gke.io/manager'',
      ''objectset.rio.cattle.io/id'', ''fluxguard.io/owner''].exists(key, object.metadata.?annotations[?key]
      != oldObject.metadata.?annotations[?key]) || object.metadata.?ownerReferences
      != oldObject.metadata.?ownerReferences || request.kind.kind == ''ExternalArtifact''
      && object.?spec.?sourceRef != oldObject.?spec.?sourceRef || oldObject.metadata.?managedFields.orValue([]).exists(was,
      was.manager != request.options.?fieldManager.orValue('''') && !was.manager.matches(''^(kubectl-|before-first-apply$|fluxguard$|kube-)'')
      && !object.metadata.?managedFields.orValue([]).exists(now, now.manager == was.manager
      && now.operation == was.operation && now.?subresource == was.?subresource &&
      (now.?fieldsV1 == was.?fieldsV1 || now.?time != was.?time))))))'
    name: does-not-contend
  name: owner-open.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - namespaces
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - externalartifacts
  - apiGroups:
    - source.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - externalartifacts/status
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/prune
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: request.userInfo.username.startsWith('system:serviceaccount:') &&
      (['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator',
      'resourceset.fluxcd.controlplane.io/name', 'fluxcd.controlplane.io/name'].exists(key,
      oldObject.metadata.?labels[?key].hasValue()))
    name: pruned-by-flux
  name: prune-volume.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - persistentvolumeclaims
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/prune
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: request.userInfo.username.startsWith('system:serviceaccount:') &&
      (['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator',
      'resourceset.fluxcd.controlplane.io/name', 'fluxcd.controlplane.io/name'].exists(key,
      oldObject.metadata.?labels[?key].hasValue()))
    name: pruned-by-flux
  - expression: '!((request.kind.kind == ''Namespace'' && request.kind.group == ''''
      || request.kind.kind == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')
      || (request.kind.kind == ''PersistentVolumeClaim'' && request.kind.group ==
      ''''))'
    name: judged-nowhere-else
  name: prune.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/release
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: object.?type.orValue('') == 'helm.sh/release.v1'
    name: helm-release
  name: release.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      owner: helm
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - CREATE
    resources:
    - secrets
  sideEffects: NoneOnDryRun
  timeoutSeconds: 25
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/protect
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: (request.operation == 'DELETE' || request.kind.kind == 'HelmRelease'
      && request.kind.group == 'helm.toolkit.fluxcd.io' && (object.?spec.?releaseName
      != oldObject.?spec.?releaseName || object.?spec.?targetNamespace != oldObject.?spec.?targetNamespace
      || object.?spec.?storageNamespace != oldObject.?spec.?storageNamespace || object.?spec.?chart.?spec.?chart
      != oldObject.?spec.?chart.?spec.?chart) || !object.metadata.?labels[?'fluxguard.io/protected'].hasValue()
      && !(request.options.?fieldManager.orValue('') in ['fluxguard', 'kubectl-label',
      'kubectl-edit', 'kubectl-patch']) && !oldObject.metadata.?managedFields.orValue([]).exists(entry,
      entry.manager == request.options.?fieldManager.orValue('') && entry.?fieldsV1[?'f:metadata'][?'f:labels'][?'f:fluxguard.io/protected'].hasValue()))
    name: deletes-or-sheds-the-label
  name: protect.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchExpressions:
    - key: fluxguard.io/protected
      operator: Exists
    - key: fluxguard.io/protected
      operator: NotIn
      values:
      - "false"
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/protect
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: (request.operation == 'DELETE' || request.kind.kind == 'HelmRelease'
      && request.kind.group == 'helm.toolkit.fluxcd.io' && (object.?spec.?releaseName
      != oldObject.?spec.?releaseName || object.?spec.?targetNamespace != oldObject.?spec.?targetNamespace
      || object.?spec.?storageNamespace != oldObject.?spec.?storageNamespace || object.?spec.?chart.?spec.?chart
      != oldObject.?spec.?chart.?spec.?chart) || request.options.?fieldManager.orValue('')
      != 'fluxguard' && (['fluxguard.io/contains-protected', 'fluxguard.io/kept'].exists(key,
      object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) || ['fluxguard.io/kept-for'].exists(key,
      object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key])))
    name: deletes-or-sheds-the-mark
  name: protect-container.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchLabels:
      fluxguard.io/contains-protected: "true"
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - namespaces
  - apiGroups:
    - apiextensions.k8s.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - customresourcedefinitions
  - apiGroups:
    - helm.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - UPDATE
    - DELETE
    resources:
    - helmreleases
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/protect
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: 'request.operation == ''DELETE'' ? request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')
      : oldObject == null || object.metadata.?labels[?''fluxguard.io/protected'']
      != oldObject.metadata.?labels[?''fluxguard.io/protected'']'
    name: comes-or-goes
  name: protect-label.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  objectSelector:
    matchExpressions:
    - key: fluxguard.io/protected
      operator: Exists
  rules:
  - apiGroups:
    - '*'
    apiVersions:
    - '*'
    operations:
    - CREATE
    - UPDATE
    - DELETE
    resources:
    - '*'
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/protect-data
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: request.kind.group == '' && request.kind.kind == 'Namespace' || oldObject.metadata.?labels[?'fluxguard.io/protected'].orValue('')
      != 'false'
    name: not-opted-out
  - expression: ((['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name',
      'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
      'fluxcd.controlplane.io/name'].exists(key, oldObject.metadata.?labels[?key].hasValue()))
      || request.userInfo.username.startsWith('system:serviceaccount:') && (['kustomize.toolkit.fluxcd.io/name',
      'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
      'fluxcd.controlplane.io/name', 'kro.run/instance-name'].exists(key, oldObject.metadata.?labels[?key].hasValue())
      || ['argocd.argoproj.io/tracking-id', 'configsync.gke.io/manager', 'objectset.rio.cattle.io/id'].exists(key,
      oldObject.metadata.?annotations[?key].hasValue()) || oldObject.metadata.?managedFields.orValue([]).exists(entry,
      entry.manager.matches('^(argocd-controller|argocd-application-controller)$'))))
    name: may-be-a-prune
  name: protect-data.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - namespaces
    - persistentvolumeclaims
    - persistentvolumes
  - apiGroups:
    - apiextensions.k8s.io
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - customresourcedefinitions
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/protect-data
      port: 443
  failurePolicy: Fail
  matchConditions:
  - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
    name: not-by-kubernetes
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: request.kind.group == '' && request.kind.kind == 'Namespace' || oldObject.metadata.?labels[?'fluxguard.io/protected'].orValue('')
      != 'false'
    name: not-opted-out
  - expression: ((['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name',
      'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
      'fluxcd.controlplane.io/name'].exists(key, oldObject.metadata.?labels[?key].hasValue()))
      || request.userInfo.username.startsWith('system:serviceaccount:') && (['kustomize.toolkit.fluxcd.io/name',
      'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
      'fluxcd.controlplane.io/name', 'kro.run/instance-name'].exists(key, oldObject.metadata.?labels[?key].hasValue())
      || ['argocd.argoproj.io/tracking-id', 'configsync.gke.io/manager', 'objectset.rio.cattle.io/id'].exists(key,
      oldObject.metadata.?annotations[?key].hasValue()) || oldObject.metadata.?managedFields.orValue([]).exists(entry,
      entry.manager.matches('^(argocd-controller|argocd-application-controller)$'))))
    name: may-be-a-prune
  name: protect-data-owner.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
- admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: fluxguard
      namespace: fluxguard-system
      path: /validate/protect-data
      port: 443
  failurePolicy: Ignore
  matchConditions:
  - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
    name: not-being-deleted
  - expression: (['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name',
      'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
      'fluxcd.controlplane.io/name'].exists(key, oldObject.metadata.?labels[?key].hasValue()))
    name: has-a-parent
  name: protect-data-manager.fluxguard.io
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - fluxguard-system
  rules:
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - kustomizations
  - apiGroups:
    - helm.toolkit.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - helmreleases
  - apiGroups:
    - fluxcd.controlplane.io
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - resourcesets
    - fluxinstances
  - apiGroups:
    - source.extensions.fluxcd.io
    apiVersions:
    - '*'
    operations:
    - DELETE
    resources:
    - artifactgenerators
  sideEffects: NoneOnDryRun
  timeoutSeconds: 10
