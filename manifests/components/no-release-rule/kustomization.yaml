# Keeps Helm's release Secrets from being sent to the webhook. The other rules then meet a release
# one object at a time, and a refusal leaves it half applied.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: fluxguard
      webhooks:
        - name: release.fluxguard.io
          $patch: delete
