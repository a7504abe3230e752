apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fluxguard
  namespace: fluxguard-system
spec:
  maxUnavailable: 1
  # A broken webhook must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: fluxguard
      app.kubernetes.io/component: webhook
---
# A class of our own, because some providers keep system-cluster-critical to kube-system.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: fluxguard
value: 1000000000
description: Schedules the fluxguard webhook ahead of the workloads that it guards.
