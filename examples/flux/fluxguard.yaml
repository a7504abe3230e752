# Installs fluxguard with Flux itself. Commit this file where your cluster's Kustomization reads it.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata:
  name: fluxguard
  namespace: flux-system
spec:
  interval: 1h
  url: oci://ghcr.io/fluxguard/charts/fluxguard
  ref:
    tag: 0.1.0
  layerSelector:
    mediaType: application/vnd.cncf.helm.chart.content.v1.tar+gzip
    operation: copy
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: fluxguard
  namespace: flux-system
spec:
  interval: 10m
  chartRef:
    kind: OCIRepository
    name: fluxguard
  # Flux tries again until it succeeds, so a rebuilt cluster needs no order and no help.
  install:
    strategy:
      name: RetryOnFailure
      retryInterval: 1m
  upgrade:
    strategy:
      name: RetryOnFailure
      retryInterval: 1m
  # This also restores the webhook configuration after you have broken glass.
  driftDetection:
    mode: enabled
  values:
    modes:
      owner: warn # Drop this once `kubectl fluxguard conflicts -A` finds nothing.
