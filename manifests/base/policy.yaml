# RBAC cannot grant "patch, but only these keys". This policy does: it confines the webhook's own
# account to fluxguard's keys, the holds, its own match condition, and the writes that four of its entries get.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fluxguard
spec:
  failurePolicy: Fail
  matchConstraints:
    # These three are defaults. The API server counts them as written by whoever has applied the policy, which looks like drift to the next manager.
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [UPDATE]
    excludeResourceRules:
      - apiGroups: ["", events.k8s.io, coordination.k8s.io]
        apiVersions: ["*"]
        resources: [events, leases]
        operations: [UPDATE]
  matchConditions:
    # These two are apart because the cost limit of one expression allows only two checks of the authorizer.
    # Whoever may update the object has that right from elsewhere.
    - name: by-the-webhook-or-without-update
      expression: |-
        request.userInfo.username == 'system:serviceaccount:fluxguard-system:fluxguard' ||
        (request.resource.group.contains('fluxcd.') || request.resource.resource == 'namespaces') &&
        !authorizer.requestResource.check('update').allowed()
    # Of all roles only fluxguard-oncall has the verb hold, and only fluxguard-approver the verb approve.
    - name: by-the-webhook-on-call-or-an-approver
      expression: |-
        request.userInfo.username == 'system:serviceaccount:fluxguard-system:fluxguard' ||
        (request.resource.group.contains('fluxcd.') || request.resource.resource == 'namespaces') &&
        authorizer.group('fluxguard.io').resource('locks').namespace(object.metadata.?namespace.orValue(request.name)).check('hold').allowed() ||
        request.resource.group == 'source.toolkit.fluxcd.io' &&
        authorizer.group('fluxguard.io').resource('gates').namespace(request.namespace).name(request.name).check('approve').allowed()
  variables:
    # Each check runs in both directions, to see what is added as well as what is removed.
    - name: pairs
      expression: "[[object, oldObject], [oldObject, object]]"
    - name: holdKeys
      expression: |-
        ['kustomize.toolkit.fluxcd.io/reconcile', 'reconcile.fluxcd.io/requestedAt', 'reconcile.fluxcd.io/forceAt',
         'kustomize.toolkit.fluxcd.io/prune', 'fluxcd.controlplane.io/prune', 'helm.sh/resource-policy']
    # BEGIN generated from pkg/kinds
    - name: pauseAnnotations
      expression: "['fluxcd.controlplane.io/reconcile', 'source.extensions.fluxcd.io/reconcile']"
    - name: suspendGroups
      expression: "['helm.toolkit.fluxcd.io', 'image.toolkit.fluxcd.io', 'kustomize.toolkit.fluxcd.io', 'source.toolkit.fluxcd.io']"
    # END generated
    - name: movesAGate
      expression: |-
        request.kind.group == 'source.toolkit.fluxcd.io' && oldObject.metadata.?labels[?'fluxguard.io/gated'].orValue('') == 'true' &&
        authorizer.group('fluxguard.io').resource('gates').namespace(request.namespace).name(request.name).check('approve').allowed()
    - name: filtered
      expression: "['poison.fluxguard.io', 'poison-open.fluxguard.io', 'poison-pods.fluxguard.io', 'owner-open.fluxguard.io', 'freeze-new-namespace.fluxguard.io']"
  validations:
    - reason: Forbidden
      message: fluxguard's account and the role fluxguard-oncall may change only fluxguard's labels and annotations, and those of a hold
      expression: |-
        variables.pairs.all(p,
          ['ownerReferences', 'finalizers'].all(field, p[0].metadata[?field] == p[1].metadata[?field]) &&
          ['labels', 'annotations'].all(field, p[0].metadata[?field].orValue({}).all(key,
            key.startsWith('fluxguard.io/') || key in variables.holdKeys || key in variables.pauseAnnotations ||
            p[0].metadata[?field][?key] == p[1].metadata[?field][?key])))
    - reason: Forbidden
      message: fluxguard's account and the role fluxguard-oncall may change nothing outside metadata but spec.suspend of Flux's objects and the exclusions of an ImageRepository; an approver may also move a gate
      expression: |-
        variables.pairs.all(p, p[0].all(field,
          field == 'metadata' || p[0][?field] == p[1][?field] ||
          field == 'webhooks' && request.kind.kind == 'ValidatingWebhookConfiguration' ||
          field == 'spec' && request.kind.group in variables.suspendGroups &&
            p[0].spec.all(key, key == 'suspend' || p[0].spec[?key] == p[1].?spec[?key] ||
              key == 'exclusionList' && request.kind.kind == 'ImageRepository' || key == 'ref' && variables.movesAGate)))
    - reason: Forbidden
      message: fluxguard's account may change only its own match condition, the writes that its poison entries see and the deletes that protect-data-owner sees, in a webhook configuration
      expression: |-
        request.kind.kind != 'ValidatingWebhookConfiguration' ||
        variables.pairs.all(p, p[0].?webhooks.orValue([]).all(a, p[1].?webhooks.orValue([]).exists(b,
          a == b ||
          a.name == 'protect-data-owner.fluxguard.io' &&
          a.all(field, field == 'rules' || a[?field] == b[?field]) &&
          a.?rules.orValue([]).all(rule, rule.operations == ['DELETE']) ||
          a.name in variables.filtered &&
          a.all(field, field == 'matchConditions' || a[?field] == b[?field] ||
            field == 'objectSelector' && a.name == 'poison-open.fluxguard.io' ||
            field == 'rules' && a.name in ['poison.fluxguard.io', 'poison-pods.fluxguard.io'] && a.rules.all(rule,
              rule.operations.all(operation, operation in ['CREATE', 'UPDATE']) &&
              rule.resources.all(resource, !resource.contains('*') && resource != 'secrets'))) &&
          a.?matchConditions.orValue([]).all(c, c.name == 'fluxguard-filter' || c in b.?matchConditions.orValue([])))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fluxguard
spec:
  policyName: fluxguard
  validationActions: [Deny]
