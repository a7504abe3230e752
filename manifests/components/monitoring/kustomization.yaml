# Scraping and alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - servicemonitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: fluxguard-dashboard
    namespace: fluxguard-system
    files:
      - fluxguard.json=dashboard.json
    options:
      disableNameSuffixHash: true
      labels:
        grafana_dashboard: "1"
      annotations:
        # Keeps Flux from substituting Grafana's variables.
        kustomize.toolkit.fluxcd.io/substitute: disabled
