# Turns the owner rule on for every kind. To guard only some, copy this and narrow the rules.
# Run `kubectl fluxguard conflicts -A` first: each conflict that it lists would stall a manager.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: fluxguard
      webhooks:
        - name: owner.fluxguard.io
          rules:
            - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [UPDATE, DELETE]}
            - {apiGroups: [source.toolkit.fluxcd.io], apiVersions: ["*"], resources: [externalartifacts/status], operations: [UPDATE]}
        - name: owner-open.fluxguard.io
          rules:
            - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [UPDATE, DELETE]}
            - {apiGroups: [source.toolkit.fluxcd.io], apiVersions: ["*"], resources: [externalartifacts/status], operations: [UPDATE]}
  - target:
      kind: Deployment
      name: fluxguard
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --owner-all-kinds
