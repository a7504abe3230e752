# Sends each fact of the history, and each finding of the drift watcher, to Flux's notification-controller,
# whose Alerts carry it on. List this component after drift-watcher.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - networkpolicy.yaml
patches:
  - target:
      kind: Deployment
      name: fluxguard|fluxguard-drift-watcher
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --notify-address=http://notification-controller.flux-system.svc/
