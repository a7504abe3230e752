---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: historyentries.fluxguard.io
spec:
  group: fluxguard.io
  names:
    kind: HistoryEntry
    listKind: HistoryEntryList
    plural: historyentries
    singular: historyentry
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.time
      name: Time
      type: date
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.object.kind
      name: Kind
      type: string
    - jsonPath: .spec.object.name
      name: Object
      type: string
    - jsonPath: .spec.user
      name: User
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              action:
                type: string
              detail:
                type: string
              manager:
                type: string
              object:
                properties:
                  group:
                    type: string
                  kind:
                    type: string
                  name:
                    type: string
                  namespace:
                    type: string
                required:
                - kind
                - name
                type: object
              reason:
                type: string
              revision:
                type: string
              time:
                format: date-time
                type: string
              unverified:
                type: boolean
              user:
                type: string
            required:
            - action
            - object
            - time
            type: object
            x-kubernetes-validations:
            - message: history cannot be rewritten
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
