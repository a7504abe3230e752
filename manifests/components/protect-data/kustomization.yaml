# States the default: Flux leaves data behind. The component no-protect-data turns that off.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      name: fluxguard
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --protect-data=true
