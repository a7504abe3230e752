apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluxguard-drift-watcher
  namespace: fluxguard-system
  labels:
    app.kubernetes.io/name: fluxguard
    app.kubernetes.io/component: drift-watcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-drift-watcher
rules:
  # Flux can manage any kind, and Helm stores its releases in Secrets. RBAC has no verb for a dry-run
  # alone, so there is no patch here, and changed fields are reported as unconfirmed.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [list, watch]
  # Not on "*": get on a subresource such as nodes/proxy or pods/exec is more than reading.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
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
