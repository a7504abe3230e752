# Lets a test act as one of Flux's controllers: kubectl --as=system:serviceaccount:flux-system:NAME.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox-flux-controllers
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - {kind: ServiceAccount, namespace: flux-system, name: kustomize-controller}
  - {kind: ServiceAccount, namespace: flux-system, name: helm-controller}
  - {kind: ServiceAccount, namespace: flux-system, name: source-controller}
  - {kind: ServiceAccount, namespace: flux-system, name: source-watcher}
  - {kind: ServiceAccount, namespace: flux-system, name: flux-operator}
  - {kind: ServiceAccount, namespace: flux-system, name: notification-controller}
  - {kind: ServiceAccount, namespace: flux-system, name: image-reflector-controller}
  - {kind: ServiceAccount, namespace: flux-system, name: image-automation-controller}
