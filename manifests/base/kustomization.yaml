apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/part-of: fluxguard
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - availability.yaml
  - user-roles.yaml
  - oncall.yaml
  - fluxguard.io_freezes.yaml
  - fluxguard.io_historyentries.yaml
  - fluxguard.io_poisonimages.yaml
  - rbac.yaml
  - policy.yaml
  - webhook.yaml
