# Lets only the control plane reach the webhook, and only Prometheus its metrics.
# docs/reference/network-policy.md has the patch that names the control plane.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - networkpolicy.yaml
