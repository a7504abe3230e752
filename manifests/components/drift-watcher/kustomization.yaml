# Runs `drift -A` in the cluster, with Events and metrics. See docs/reference/drift.md before you install it:
# it can read every object, Secrets included.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - artifacts.yaml
  - deployment.yaml
  - service.yaml
