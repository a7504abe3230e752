# Lets a preview fetch artifacts, which Flux serves only inside the cluster. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fluxguard-oncall
  namespace: flux-system
  labels:
    app.kubernetes.io/part-of: fluxguard
rules:
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [create]
