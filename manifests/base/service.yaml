apiVersion: v1
kind: Service
metadata:
  name: fluxguard
  namespace: fluxguard-system
  labels:
    app.kubernetes.io/name: fluxguard
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: fluxguard
    app.kubernetes.io/component: webhook
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: metrics
