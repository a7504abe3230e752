# cert-manager's own webhook, with no Service behind it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: cert-manager-webhook}
webhooks:
  - name: webhook.cert-manager.io
    clientConfig: {service: {namespace: cert-manager, name: cert-manager-webhook}}
    rules: [{apiGroups: [cert-manager.io], apiVersions: [v1], resources: ["*"], operations: [CREATE, UPDATE]}]
    sideEffects: None
    admissionReviewVersions: [v1]
