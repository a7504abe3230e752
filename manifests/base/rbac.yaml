apiVersion: v1
kind: ServiceAccount
metadata:
  name: fluxguard
  namespace: fluxguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: fluxguard
rules:
  # BEGIN generated from pkg/kinds
  # The tracked kinds. patch is for holds and expiry; policy.yaml confines it to those.
  - apiGroups: [""]
    resources: [configmaps, namespaces, persistentvolumeclaims, persistentvolumes, pods, podtemplates, replicationcontrollers, services]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps.kruise.io]
    resources: [clonesets]
    verbs: [get, list, watch, patch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxinstances, resourcesets]
    verbs: [get, list, watch, patch]
  - apiGroups: [helm.toolkit.fluxcd.io]
    resources: [helmreleases]
    verbs: [get, list, watch, patch]
  - apiGroups: [image.toolkit.fluxcd.io]
    resources: [imagepolicies, imagerepositories, imageupdateautomations]
    verbs: [get, list, watch, patch]
  - apiGroups: [keda.sh]
    resources: [scaledjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [get, list, watch, patch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [source.extensions.fluxcd.io]
    resources: [artifactgenerators]
    verbs: [get, list, watch, patch]
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, externalartifacts, gitrepositories, helmcharts, helmrepositories, ocirepositories]
    verbs: [get, list, watch, patch]
  # Other managers, and operators' resources, for their inventories and their images.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
  - apiGroups: [monitoring.coreos.com]
    resources: [alertmanagers, prometheusagents, prometheuses, thanosrulers]
    verbs: [get, list, watch]
  - apiGroups: [postgresql.cnpg.io]
    resources: [clusterimagecatalogs, imagecatalogs, poolers]
    verbs: [get, list, watch]
  - apiGroups: [serving.knative.dev]
    resources: [configurations, services]
    verbs: [get, list, watch]
  # END generated
  - apiGroups: [fluxguard.io]
    resources: [freezes, poisonimages]
    verbs: [get, list, watch]
  - apiGroups: [fluxguard.io]
    resources: [freezes/status, poisonimages/status]
    verbs: [patch]
  # For the poison filter, and the kinds that own volume claims.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [fluxguard]
    verbs: [get, list, watch, patch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: fluxguard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: fluxguard
subjects:
  - kind: ServiceAccount
    name: fluxguard
    namespace: fluxguard-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: fluxguard
  namespace: fluxguard-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fluxguard]
    verbs: [get, update]
  - apiGroups: [fluxguard.io]
    resources: [historyentries]
    verbs: [list, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: fluxguard
  namespace: fluxguard-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: fluxguard
subjects:
  - kind: ServiceAccount
    name: fluxguard
    namespace: fluxguard-system
