# Applies your PoisonImages and Freezes. They have a Kustomization of their own, because it fails until
# fluxguard's CRDs exist, and because no freeze may pause it. Do not give it dependsOn.
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: fluxguard-rules
  namespace: flux-system
spec:
  interval: 10m
  retryInterval: 30s
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./fluxguard-rules
