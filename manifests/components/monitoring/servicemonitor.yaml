apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: fluxguard
  namespace: fluxguard-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: fluxguard
      app.kubernetes.io/component: webhook
  endpoints:
    - port: metrics
      interval: 30s
