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
---
# A write keeps its seat in the API server while it waits for a verdict. At the priority level of
# Flux's accounts, a list that the verdict needs can queue behind that very write until it times out.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: fluxguard
spec:
  priorityLevelConfiguration:
    name: workload-high
  matchingPrecedence: 950
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {namespace: fluxguard-system, name: fluxguard}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: [get, list]
          namespaces: ["*"]
          clusterScope: true
