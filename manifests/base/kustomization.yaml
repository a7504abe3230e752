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
patches:
  # To delete a CRD would delete every ban or Freeze.
  - target:
      kind: CustomResourceDefinition
    patch: |
      - {op: add, path: /metadata/annotations/kustomize.toolkit.fluxcd.io~1prune, value: disabled}
