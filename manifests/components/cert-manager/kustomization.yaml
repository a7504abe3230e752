# cert-manager issues the webhook's certificate and injects its CA. Part of the default install.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificate.yaml
patches:
  - target:
      kind: ValidatingWebhookConfiguration
      name: fluxguard
    patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: fluxguard
        annotations:
          cert-manager.io/inject-ca-from: fluxguard-system/fluxguard
