# Lets only the control plane reach the webhook, and only Prometheus its metrics.
# docs/how-to/restrict-who-reaches-the-webhook.md has the patch that names the control plane.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - networkpolicy.yaml
