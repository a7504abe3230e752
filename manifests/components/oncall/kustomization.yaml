# The part of the role fluxguard-oncall that is in Flux's namespace, which the base cannot count on.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - role.yaml
