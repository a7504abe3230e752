# Lets the watcher fetch artifacts through a port-forward, since Flux's default NetworkPolicy admits only
# Flux's own Pods. A further NetworkPolicy would shut those out wherever Flux was installed without one.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fluxguard-drift-watcher
  namespace: flux-system
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create]
---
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
