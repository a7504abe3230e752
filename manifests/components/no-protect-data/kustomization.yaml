# Lets Flux delete volume claims, volumes, CRDs and all that contains or owns them, as it does without fluxguard.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: fluxguard
      webhooks:
        - name: protect-data.fluxguard.io
          $patch: delete
        - name: protect-data-owner.fluxguard.io
          $patch: delete
        - name: protect-data-manager.fluxguard.io
          $patch: delete
  - target:
      kind: Deployment
      name: fluxguard
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --protect-data=false
