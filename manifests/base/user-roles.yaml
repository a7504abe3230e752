# Roles for people. None is bound to anyone. Locking needs no role: whoever may patch an object may lock it.
# The role for on-call is in oncall.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-viewer
rules:
  - apiGroups: [fluxguard.io]
    resources: [freezes, historyentries, poisonimages]
    verbs: [get, list, watch]
  # Their labels say which Freezes and bans apply.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [fluxguard]
    verbs: [get]
  # Add the built-in `view` role for the workloads themselves.
  - apiGroups:
      # BEGIN generated from pkg/kinds
      - kustomize.toolkit.fluxcd.io
      - helm.toolkit.fluxcd.io
      - fluxcd.controlplane.io
      - source.extensions.fluxcd.io
      - source.toolkit.fluxcd.io
      - image.toolkit.fluxcd.io
      # END generated
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-poisoner
rules:
  - apiGroups: [fluxguard.io]
    resources: [poisonimages]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-freezer
rules:
  - apiGroups: [fluxguard.io]
    resources: [freezes]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
---
# Lets its holder exempt from a freeze, and set, change and lift a lock in another user's name.
# A RoleBinding confines it to one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-overrider
rules:
  - apiGroups: [fluxguard.io]
    resources: [locks]
    verbs: [override]
