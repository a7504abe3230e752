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
        description: HistoryEntry is one thing that happened to a lock, a freeze,
          an exemption, a protection, a transfer or a ban. The webhook writes it into
          its own namespace.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Fact says who did what to which object, when and why.
            properties:
              action:
                description: Action is what a fact tells of. A reader must allow for
                  further values.
                type: string
              detail:
                description: Detail has the rest, such as an expiry, a new owner or
                  an image.
                type: string
              manager:
                description: Manager is set for a change that came from Git, as Kind/namespace/name.
                type: string
              object:
                description: FactObject names an object, which may be long gone.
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
                description: Reason is the message of the lock, the protection or
                  the ban.
                type: string
              revision:
                description: Revision is what Manager was applying.
                type: string
              time:
                format: date-time
                type: string
              unverified:
                description: Unverified is true where two callers have claimed the
                  change, so that User and Manager may be wrong.
                type: boolean
              user:
                description: User is the one that the API server authenticated. It
                  is empty where only time has passed.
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
