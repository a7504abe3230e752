# Every rule warns instead of denying, and an outage of the webhook blocks nothing.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: Deployment
      name: fluxguard
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --mode=warn
  # kustomize copies values only between objects, so "Ignore" is staged in an annotation.
  - target:
      kind: ValidatingWebhookConfiguration
      name: fluxguard
    patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: fluxguard
        annotations:
          fluxguard.io/failure-policy: Ignore
replacements:
  - source:
      kind: ValidatingWebhookConfiguration
      name: fluxguard
      fieldPath: metadata.annotations.[fluxguard.io/failure-policy]
    targets:
      - select:
          kind: ValidatingWebhookConfiguration
          name: fluxguard
        fieldPaths:
          - webhooks.*.failurePolicy
