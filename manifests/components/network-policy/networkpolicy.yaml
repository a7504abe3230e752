apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: fluxguard
  namespace: fluxguard-system
  labels:
    app.kubernetes.io/part-of: fluxguard
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: fluxguard
      app.kubernetes.io/component: webhook
  policyTypes: [Ingress]
  ingress:
    # The API server refuses this policy until the addresses are filled in, because a guess would be an outage.
    - from:
        - ipBlock:
            cidr: the-addresses-of-the-control-plane
      ports:
        - port: 9443
    # Some control planes call through konnectivity's Pods.
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: konnectivity-agent
      ports:
        - port: 9443
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}
      ports:
        - port: 8080
