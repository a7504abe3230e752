# The default install. To bring your own certificate, use base/ without the cert-manager component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
components:
  - components/cert-manager
