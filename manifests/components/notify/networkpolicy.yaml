# Flux's default policies admit events only from its own namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fluxguard-notify
  namespace: flux-system
  labels:
    app.kubernetes.io/part-of: fluxguard
spec:
  podSelector:
    matchLabels:
      app: notification-controller
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: fluxguard-system
          podSelector:
            matchExpressions:
              - key: app.kubernetes.io/component
                operator: In
                values: [webhook, drift-watcher]
      ports:
        - port: 9090
    # Where Flux has no policies, this one would otherwise shut out its controllers, the senders to a Receiver,
    # and Prometheus. The last two may be outside the cluster or on a node's network, so that rule names no source.
    - from:
        - podSelector: {}
    - ports:
        - port: 9292
        - port: 8080
