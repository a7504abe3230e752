# No manager deletes a volume claim, a Namespace that has one, or a CRD, unless that is labelled
# fluxguard.io/protected=false. List it before the warn component, which changes its webhooks too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: webhook.yaml
  - target:
      kind: Deployment
      name: fluxguard
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --protect-data
