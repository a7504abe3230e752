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
---
# Lets its holder move and remove gates. A RoleBinding confines it to one namespace.
# policy.yaml confines the patch to the revision of a gate, fluxguard's keys and spec.suspend.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-approver
rules:
  - apiGroups: [fluxguard.io]
    resources: [gates]
    verbs: [approve]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories]
    verbs: [get, list, patch]
  # To wait for the managers behind a gate.
  - apiGroups: [source.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io]
    resources: [helmcharts, kustomizations, helmreleases]
    verbs: [get, list]
---
# Adds to fluxguard-oncall what a pin needs. Whoever may create a source, and point a manager at it, is as powerful as Flux itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard-pinner
rules:
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io]
    resources: [kustomizations, helmreleases]
    verbs: [get, list, update, patch]
