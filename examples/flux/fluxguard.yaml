# Installs fluxguard with Flux itself. Commit this file where your cluster's Kustomization reads it.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: fluxguard
  namespace: flux-system
spec:
  interval: 1h
  url: https://github.com/fluxguard/fluxguard
  ref:
    tag: v0.1.0 # keep in step with newTag below
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: fluxguard
  namespace: flux-system
spec:
  # The Kustomization that installs cert-manager in your cluster.
  dependsOn:
    - name: cert-manager
  interval: 10m
  retryInterval: 1m
  prune: true
  wait: true
  sourceRef:
    kind: GitRepository
    name: fluxguard
  path: ./manifests
  images:
    - name: ghcr.io/fluxguard/fluxguard
      newTag: v0.1.0
  patches:
    # Drop this patch once `kubectl fluxguard conflicts -A` finds nothing.
    - target:
        kind: Deployment
        name: fluxguard
      patch: |
        - op: add
          path: /spec/template/spec/containers/0/args/-
          value: --mode=owner=warn
