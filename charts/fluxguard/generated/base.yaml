# Generated from manifests/ by "make generate". DO NOT EDIT.
ClusterRole/fluxguard:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    - namespaces
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - podtemplates
    - replicationcontrollers
    - services
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - apps
    resources:
    - daemonsets
    - deployments
    - replicasets
    - statefulsets
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - apps.kruise.io
    resources:
    - clonesets
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - argoproj.io
    resources:
    - rollouts
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - batch
    resources:
    - cronjobs
    - jobs
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - fluxcd.controlplane.io
    resources:
    - fluxinstances
    - resourcesets
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - helm.toolkit.fluxcd.io
    resources:
    - helmreleases
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - image.toolkit.fluxcd.io
    resources:
    - imagepolicies
    - imagerepositories
    - imageupdateautomations
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - keda.sh
    resources:
    - scaledjobs
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    resources:
    - kustomizations
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - postgresql.cnpg.io
    resources:
    - clusters
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - source.extensions.fluxcd.io
    resources:
    - artifactgenerators
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - source.toolkit.fluxcd.io
    resources:
    - buckets
    - externalartifacts
    - gitrepositories
    - helmcharts
    - helmrepositories
    - ocirepositories
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - argoproj.io
    resources:
    - applications
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - monitoring.coreos.com
    resources:
    - alertmanagers
    - prometheusagents
    - prometheuses
    - thanosrulers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - postgresql.cnpg.io
    resources:
    - clusterimagecatalogs
    - imagecatalogs
    - poolers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - serving.knative.dev
    resources:
    - configurations
    - services
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - fluxguard.io
    resources:
    - freezes
    - poisonimages
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - fluxguard.io
    resources:
    - freezes/status
    - poisonimages/status
    verbs:
    - patch
  - apiGroups:
    - admissionregistration.k8s.io
    resourceNames:
    - fluxguard
    resources:
    - validatingwebhookconfigurations
    verbs:
    - get
    - list
    - watch
    - patch
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
  - apiGroups:
    - ""
    resources:
    - events
    verbs:
    - create
    - patch
ClusterRole/fluxguard-approver:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-approver
  rules:
  - apiGroups:
    - fluxguard.io
    resources:
    - gates
    verbs:
    - approve
  - apiGroups:
    - source.toolkit.fluxcd.io
    resources:
    - gitrepositories
    - ocirepositories
    verbs:
    - get
    - list
    - patch
  - apiGroups:
    - source.toolkit.fluxcd.io
    - kustomize.toolkit.fluxcd.io
    - helm.toolkit.fluxcd.io
    resources:
    - helmcharts
    - kustomizations
    - helmreleases
    verbs:
    - get
    - list
ClusterRole/fluxguard-freezer:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-freezer
  rules:
  - apiGroups:
    - fluxguard.io
    resources:
    - freezes
    verbs:
    - get
    - list
    - watch
    - create
    - update
    - patch
    - delete
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
ClusterRole/fluxguard-oncall:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-oncall
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    - namespaces
    - persistentvolumeclaims
    - persistentvolumes
    - pods
    - podtemplates
    - replicationcontrollers
    - services
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apiextensions.k8s.io
    resources:
    - customresourcedefinitions
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resources:
    - daemonsets
    - deployments
    - replicasets
    - statefulsets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps.kruise.io
    resources:
    - clonesets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - argoproj.io
    resources:
    - applications
    - rollouts
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - batch
    resources:
    - cronjobs
    - jobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - fluxcd.controlplane.io
    resources:
    - fluxinstances
    - resourcesets
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - helm.toolkit.fluxcd.io
    resources:
    - helmreleases
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - image.toolkit.fluxcd.io
    resources:
    - imagepolicies
    - imagerepositories
    - imageupdateautomations
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - keda.sh
    resources:
    - scaledjobs
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    resources:
    - kustomizations
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - monitoring.coreos.com
    resources:
    - alertmanagers
    - prometheusagents
    - prometheuses
    - thanosrulers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - postgresql.cnpg.io
    resources:
    - clusterimagecatalogs
    - clusters
    - imagecatalogs
    - poolers
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - serving.knative.dev
    resources:
    - configurations
    - services
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - source.extensions.fluxcd.io
    resources:
    - artifactgenerators
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - source.toolkit.fluxcd.io
    resources:
    - buckets
    - externalartifacts
    - gitrepositories
    - helmcharts
    - helmrepositories
    - ocirepositories
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - patch
  - apiGroups:
    - fluxcd.controlplane.io
    resources:
    - fluxinstances
    - resourcesets
    verbs:
    - patch
  - apiGroups:
    - helm.toolkit.fluxcd.io
    resources:
    - helmreleases
    verbs:
    - patch
  - apiGroups:
    - image.toolkit.fluxcd.io
    resources:
    - imagepolicies
    - imagerepositories
    - imageupdateautomations
    verbs:
    - patch
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    resources:
    - kustomizations
    verbs:
    - patch
  - apiGroups:
    - source.extensions.fluxcd.io
    resources:
    - artifactgenerators
    verbs:
    - patch
  - apiGroups:
    - source.toolkit.fluxcd.io
    resources:
    - buckets
    - gitrepositories
    - helmcharts
    - helmrepositories
    - ocirepositories
    verbs:
    - patch
  - apiGroups:
    - fluxguard.io
    resources:
    - freezes
    - historyentries
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - fluxguard.io
    resources:
    - poisonimages
    verbs:
    - get
    - list
    - watch
    - create
    - update
    - patch
    - delete
  - apiGroups:
    - fluxguard.io
    resources:
    - locks
    verbs:
    - override
    - hold
  - apiGroups:
    - admissionregistration.k8s.io
    resourceNames:
    - fluxguard
    resources:
    - validatingwebhookconfigurations
    verbs:
    - get
    - list
    - watch
    - delete
ClusterRole/fluxguard-overrider:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-overrider
  rules:
  - apiGroups:
    - fluxguard.io
    resources:
    - locks
    verbs:
    - override
ClusterRole/fluxguard-pinner:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-pinner
  rules:
  - apiGroups:
    - source.toolkit.fluxcd.io
    resources:
    - gitrepositories
    - ocirepositories
    verbs:
    - get
    - list
    - create
    - update
    - patch
    - delete
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    - helm.toolkit.fluxcd.io
    resources:
    - kustomizations
    - helmreleases
    verbs:
    - get
    - list
    - update
    - patch
ClusterRole/fluxguard-poisoner:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-poisoner
  rules:
  - apiGroups:
    - fluxguard.io
    resources:
    - poisonimages
    verbs:
    - get
    - list
    - watch
    - create
    - update
    - patch
    - delete
ClusterRole/fluxguard-viewer:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard-viewer
  rules:
  - apiGroups:
    - fluxguard.io
    resources:
    - freezes
    - historyentries
    - poisonimages
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - ""
    resources:
    - namespaces
    verbs:
    - get
    - list
  - apiGroups:
    - admissionregistration.k8s.io
    resourceNames:
    - fluxguard
    resources:
    - validatingwebhookconfigurations
    verbs:
    - get
  - apiGroups:
    - kustomize.toolkit.fluxcd.io
    - helm.toolkit.fluxcd.io
    - fluxcd.controlplane.io
    - source.extensions.fluxcd.io
    - source.toolkit.fluxcd.io
    - image.toolkit.fluxcd.io
    resources:
    - '*'
    verbs:
    - get
    - list
    - watch
ClusterRoleBinding/fluxguard:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: fluxguard
  subjects:
  - kind: ServiceAccount
    name: fluxguard
    namespace: fluxguard-system
CustomResourceDefinition/freezes.fluxguard.io:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    annotations:
      controller-gen.kubebuilder.io/version: v0.23.0
      kustomize.toolkit.fluxcd.io/prune: disabled
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: freezes.fluxguard.io
  spec:
    group: fluxguard.io
    names:
      kind: Freeze
      listKind: FreezeList
      plural: freezes
      singular: freeze
    scope: Cluster
    versions:
    - additionalPrinterColumns:
      - jsonPath: .status.conditions[?(@.type=="Active")].status
        name: Active
        type: string
      - jsonPath: .status.nextChange
        name: Next change
        type: string
      - jsonPath: .status.namespaces
        name: Namespaces
        type: integer
      - jsonPath: .spec.reason
        name: Reason
        type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Freeze freezes the workloads of some Namespaces on a schedule.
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
              description: FreezeSpec says what is frozen, and when.
              properties:
                allow:
                  description: Allow has the users and groups who may keep working.
                  items:
                    maxLength: 512
                    type: string
                  maxItems: 64
                  type: array
                dates:
                  description: Dates has spans that come once.
                  items:
                    description: DateSpan includes From, and not To. Both are written
                      like 2026-12-20T00:00, with or without an offset.
                    properties:
                      from:
                        maxLength: 64
                        type: string
                      to:
                        maxLength: 64
                        type: string
                    required:
                    - from
                    - to
                    type: object
                  maxItems: 256
                  type: array
                namespaceSelector:
                  description: NamespaceSelector never selects kube-system, or the
                    namespace of fluxguard or of Flux's controllers.
                  properties:
                    matchExpressions:
                      description: matchExpressions is a list of label selector requirements.
                        The requirements are ANDed.
                      items:
                        description: |-
                          A label selector requirement is a selector that contains values, a key, and an operator that
                          relates the key and values.
                        properties:
                          key:
                            description: key is the label key that the selector applies
                              to.
                            type: string
                          operator:
                            description: |-
                              operator represents a key's relationship to a set of values.
                              Valid operators are In, NotIn, Exists and DoesNotExist.
                            type: string
                          values:
                            description: |-
                              values is an array of string values. If the operator is In or NotIn,
                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                              the values array must be empty. This array is replaced during a strategic
                              merge patch.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - key
                        - operator
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: |-
                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                reason:
                  description: Reason is quoted in every denial.
                  maxLength: 512
                  type: string
                scope:
                  description: Scope is all, which is the default, or images.
                  enum:
                  - all
                  - images
                  type: string
                timeZone:
                  description: TimeZone is a name such as Europe/Berlin. It is required
                    with weekly, and with a time that has no offset.
                  maxLength: 64
                  type: string
                weekly:
                  description: Weekly has spans such as "Fri 16:00-Mon 08:00", "Mon-Thu
                    18:00-08:00" or "Sat,Sun".
                  items:
                    maxLength: 128
                    type: string
                  maxItems: 64
                  type: array
              required:
              - namespaceSelector
              type: object
            status:
              description: FreezeStatus is what the webhook last saw. Verdicts go
                by the clock, and not by this.
              properties:
                conditions:
                  description: Conditions holds Active.
                  items:
                    description: Condition contains details for one aspect of the
                      current state of this API Resource.
                    properties:
                      lastTransitionTime:
                        description: |-
                          lastTransitionTime is the last time the condition transitioned from one status to another.
                          This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                        format: date-time
                        type: string
                      message:
                        description: |-
                          message is a human readable message indicating details about the transition.
                          This may be an empty string.
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        description: |-
                          observedGeneration represents the .metadata.generation that the condition was set based upon.
                          For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                          with respect to the current state of the instance.
                        format: int64
                        minimum: 0
                        type: integer
                      reason:
                        description: |-
                          reason contains a programmatic identifier indicating the reason for the condition's last transition.
                          Producers of specific condition types may define expected values and meanings for this field,
                          and whether the values are considered a guaranteed API.
                          The value should be a CamelCase string.
                          This field may not be empty.
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                        type: string
                      status:
                        description: status of the condition, one of True, False,
                          Unknown.
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      type:
                        description: type of condition in CamelCase or in foo.example.com/CamelCase.
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        type: string
                    required:
                    - lastTransitionTime
                    - message
                    - reason
                    - status
                    - type
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
                namespaces:
                  description: Namespaces is how many it covers.
                  format: int32
                  type: integer
                nextChange:
                  description: NextChange is when the window ends, or the next one
                    starts.
                  format: date-time
                  type: string
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
CustomResourceDefinition/historyentries.fluxguard.io:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    annotations:
      controller-gen.kubebuilder.io/version: v0.23.0
      kustomize.toolkit.fluxcd.io/prune: disabled
    labels:
      app.kubernetes.io/part-of: fluxguard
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
            an exemption, a protection, a transfer or a ban. The webhook writes it
            into its own namespace.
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
                  description: Action is what a fact tells of. A reader must allow
                    for further values.
                  type: string
                detail:
                  description: Detail has the rest, such as an expiry, a new owner
                    or an image.
                  type: string
                manager:
                  description: Manager is set for a change that came from Git, as
                    Kind/namespace/name.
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
                  description: User is the one that the API server authenticated.
                    It is empty where only time has passed.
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
CustomResourceDefinition/poisonimages.fluxguard.io:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    annotations:
      controller-gen.kubebuilder.io/version: v0.23.0
      kustomize.toolkit.fluxcd.io/prune: disabled
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: poisonimages.fluxguard.io
  spec:
    group: fluxguard.io
    names:
      kind: PoisonImage
      listKind: PoisonImageList
      plural: poisonimages
      shortNames:
      - poison
      singular: poisonimage
    scope: Cluster
    versions:
    - additionalPrinterColumns:
      - jsonPath: .spec.image
        name: Image
        type: string
      - jsonPath: .status.conditions[?(@.type=="Enforced")].status
        name: Enforced
        type: string
      - jsonPath: .spec.expires
        name: Expires
        priority: 1
        type: string
      - jsonPath: .metadata.creationTimestamp
        name: Age
        type: date
      - jsonPath: .spec.reason
        name: Reason
        type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: 'PoisonImage bans a container image: writes that introduce
            it are refused.'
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
              description: PoisonImageSpec says which images are banned, where, and
                for how long.
              properties:
                anyRegistry:
                  description: AnyRegistry matches the repository's path at the end
                    of any reference, so also in mirrors and pull-through caches.
                  type: boolean
                digests:
                  description: Digests are banned as well, in any registry.
                  items:
                    maxLength: 135
                    type: string
                  maxItems: 64
                  type: array
                  x-kubernetes-list-type: set
                excludeFromAutomation:
                  description: |-
                    ExcludeFromAutomation adds the banned tags to the exclusions of each ImageRepository of the image,
                    for as long as the entry counts. Image automation then commits the best remaining tag, which may be an older one.
                  type: boolean
                expires:
                  description: Expires is the time at which the entry stops counting.
                  format: date-time
                  type: string
                image:
                  description: |-
                    Image is a repository alone (every tag), or one with :tag, :glob or @digest.
                    A repository that ends in /* stands for every one under that prefix.
                  maxLength: 512
                  minLength: 1
                  type: string
                namespaceSelector:
                  description: NamespaceSelector limits the entry to some Namespaces.
                    The default is all.
                  properties:
                    matchExpressions:
                      description: matchExpressions is a list of label selector requirements.
                        The requirements are ANDed.
                      items:
                        description: |-
                          A label selector requirement is a selector that contains values, a key, and an operator that
                          relates the key and values.
                        properties:
                          key:
                            description: key is the label key that the selector applies
                              to.
                            type: string
                          operator:
                            description: |-
                              operator represents a key's relationship to a set of values.
                              Valid operators are In, NotIn, Exists and DoesNotExist.
                            type: string
                          values:
                            description: |-
                              values is an array of string values. If the operator is In or NotIn,
                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                              the values array must be empty. This array is replaced during a strategic
                              merge patch.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - key
                        - operator
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: |-
                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                      type: object
                  type: object
                  x-kubernetes-map-type: atomic
                reason:
                  description: Reason is quoted in every denial.
                  maxLength: 512
                  type: string
                semver:
                  description: Semver narrows the entry to tags in a range, such as
                    ">=1.4.0 <1.4.3".
                  maxLength: 256
                  type: string
                strict:
                  description: |-
                    Strict also refuses the Pods that replace those of a workload that
                    already runs the image. That workload then runs down.
                  type: boolean
              required:
              - image
              type: object
            status:
              description: PoisonImageStatus says whether the entry is in force.
              properties:
                conditions:
                  description: Conditions holds Enforced.
                  items:
                    description: Condition contains details for one aspect of the
                      current state of this API Resource.
                    properties:
                      lastTransitionTime:
                        description: |-
                          lastTransitionTime is the last time the condition transitioned from one status to another.
                          This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                        format: date-time
                        type: string
                      message:
                        description: |-
                          message is a human readable message indicating details about the transition.
                          This may be an empty string.
                        maxLength: 32768
                        type: string
                      observedGeneration:
                        description: |-
                          observedGeneration represents the .metadata.generation that the condition was set based upon.
                          For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                          with respect to the current state of the instance.
                        format: int64
                        minimum: 0
                        type: integer
                      reason:
                        description: |-
                          reason contains a programmatic identifier indicating the reason for the condition's last transition.
                          Producers of specific condition types may define expected values and meanings for this field,
                          and whether the values are considered a guaranteed API.
                          The value should be a CamelCase string.
                          This field may not be empty.
                        maxLength: 1024
                        minLength: 1
                        pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                        type: string
                      status:
                        description: status of the condition, one of True, False,
                          Unknown.
                        enum:
                        - "True"
                        - "False"
                        - Unknown
                        type: string
                      type:
                        description: type of condition in CamelCase or in foo.example.com/CamelCase.
                        maxLength: 316
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        type: string
                    required:
                    - lastTransitionTime
                    - message
                    - reason
                    - status
                    - type
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                  - type
                  x-kubernetes-list-type: map
              type: object
          required:
          - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
Deployment/fluxguard-system/fluxguard:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    labels:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/name: fluxguard
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
    namespace: fluxguard-system
  spec:
    replicas: 2
    selector:
      matchLabels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: fluxguard
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
    template:
      metadata:
        labels:
          app.kubernetes.io/component: webhook
          app.kubernetes.io/name: fluxguard
      spec:
        containers:
        - args:
          - --shutdown-delay=5s
          env:
          - name: GOMEMLIMIT
            valueFrom:
              resourceFieldRef:
                divisor: "1"
                resource: limits.memory
          image: ghcr.io/fluxguard/fluxguard
          livenessProbe:
            failureThreshold: 6
            httpGet:
              path: /healthz
              port: health
            periodSeconds: 10
            timeoutSeconds: 3
          name: webhook
          ports:
          - containerPort: 9443
            name: webhook
          - containerPort: 8080
            name: metrics
          - containerPort: 8081
            name: health
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
          - mountPath: /etc/fluxguard/tls
            name: tls
            readOnly: true
        nodeSelector:
          kubernetes.io/os: linux
        priorityClassName: fluxguard
        securityContext:
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        serviceAccountName: fluxguard
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app.kubernetes.io/component: webhook
              app.kubernetes.io/name: fluxguard
          matchLabelKeys:
          - pod-template-hash
          maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
        volumes:
        - name: tls
          secret:
            secretName: fluxguard-tls
FlowSchema/fluxguard:
  apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  spec:
    distinguisherMethod:
      type: ByUser
    matchingPrecedence: 950
    priorityLevelConfiguration:
      name: workload-high
    rules:
    - resourceRules:
      - apiGroups:
        - '*'
        clusterScope: true
        namespaces:
        - '*'
        resources:
        - '*'
        verbs:
        - get
        - list
      subjects:
      - kind: ServiceAccount
        serviceAccount:
          name: fluxguard
          namespace: fluxguard-system
Namespace/fluxguard-system:
  apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
      pod-security.kubernetes.io/enforce: restricted
      pod-security.kubernetes.io/warn: restricted
    name: fluxguard-system
PodDisruptionBudget/fluxguard-system/fluxguard:
  apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
    namespace: fluxguard-system
  spec:
    maxUnavailable: 1
    selector:
      matchLabels:
        app.kubernetes.io/component: webhook
        app.kubernetes.io/name: fluxguard
    unhealthyPodEvictionPolicy: AlwaysAllow
PriorityClass/fluxguard:
  apiVersion: scheduling.k8s.io/v1
  description: Schedules the fluxguard webhook ahead of the workloads that it guards.
  kind: PriorityClass
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  value: 1000000000
Role/fluxguard-system/fluxguard:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
    namespace: fluxguard-system
  rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - fluxguard
    resources:
    - leases
    verbs:
    - get
    - update
  - apiGroups:
    - fluxguard.io
    resources:
    - historyentries
    verbs:
    - list
    - create
    - delete
RoleBinding/fluxguard-system/fluxguard:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
    namespace: fluxguard-system
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: fluxguard
  subjects:
  - kind: ServiceAccount
    name: fluxguard
    namespace: fluxguard-system
Service/fluxguard-system/fluxguard:
  apiVersion: v1
  kind: Service
  metadata:
    labels:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/name: fluxguard
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
    namespace: fluxguard-system
  spec:
    ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: metrics
    selector:
      app.kubernetes.io/component: webhook
      app.kubernetes.io/name: fluxguard
ServiceAccount/fluxguard-system/fluxguard:
  apiVersion: v1
  kind: ServiceAccount
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
    namespace: fluxguard-system
ValidatingAdmissionPolicy/fluxguard:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:fluxguard-system:fluxguard' ||
        (request.resource.group.contains('fluxcd.') || request.resource.resource == 'namespaces') &&
        !authorizer.requestResource.check('update').allowed()
      name: by-the-webhook-or-without-update
    - expression: |-
        request.userInfo.username == 'system:serviceaccount:fluxguard-system:fluxguard' ||
        (request.resource.group.contains('fluxcd.') || request.resource.resource == 'namespaces') &&
        authorizer.group('fluxguard.io').resource('locks').namespace(object.metadata.?namespace.orValue(request.name)).check('hold').allowed() ||
        request.resource.group == 'source.toolkit.fluxcd.io' &&
        authorizer.group('fluxguard.io').resource('gates').namespace(request.namespace).name(request.name).check('approve').allowed()
      name: by-the-webhook-on-call-or-an-approver
    matchConstraints:
      excludeResourceRules:
      - apiGroups:
        - ""
        - events.k8s.io
        - coordination.k8s.io
        apiVersions:
        - '*'
        operations:
        - UPDATE
        resources:
        - events
        - leases
      matchPolicy: Equivalent
      namespaceSelector: {}
      objectSelector: {}
      resourceRules:
      - apiGroups:
        - '*'
        apiVersions:
        - '*'
        operations:
        - UPDATE
        resources:
        - '*'
    validations:
    - expression: |-
        variables.pairs.all(p,
          ['ownerReferences', 'finalizers'].all(field, p[0].metadata[?field] == p[1].metadata[?field]) &&
          ['labels', 'annotations'].all(field, p[0].metadata[?field].orValue({}).all(key,
            key.startsWith('fluxguard.io/') || key in variables.holdKeys || key in variables.pauseAnnotations ||
            p[0].metadata[?field][?key] == p[1].metadata[?field][?key])))
      message: fluxguard's account and the role fluxguard-oncall may change only fluxguard's
        labels and annotations, and those of a hold
      reason: Forbidden
    - expression: |-
        variables.pairs.all(p, p[0].all(field,
          field == 'metadata' || p[0][?field] == p[1][?field] ||
          field == 'webhooks' && request.kind.kind == 'ValidatingWebhookConfiguration' ||
          field == 'spec' && request.kind.group in variables.suspendGroups &&
            p[0].spec.all(key, key == 'suspend' || p[0].spec[?key] == p[1].?spec[?key] ||
              key == 'exclusionList' && request.kind.kind == 'ImageRepository' || key == 'ref' && variables.movesAGate)))
      message: fluxguard's account and the role fluxguard-oncall may change nothing
        outside metadata but spec.suspend of Flux's objects and the exclusions of
        an ImageRepository; an approver may also move a gate
      reason: Forbidden
    - expression: |-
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
      message: fluxguard's account may change only its own match condition, the writes
        that its poison entries see and the deletes that protect-data-owner sees,
        in a webhook configuration
      reason: Forbidden
    variables:
    - expression: '[[object, oldObject], [oldObject, object]]'
      name: pairs
    - expression: |-
        ['kustomize.toolkit.fluxcd.io/reconcile', 'reconcile.fluxcd.io/requestedAt', 'reconcile.fluxcd.io/forceAt',
         'kustomize.toolkit.fluxcd.io/prune', 'fluxcd.controlplane.io/prune', 'helm.sh/resource-policy']
      name: holdKeys
    - expression: '[''fluxcd.controlplane.io/reconcile'', ''source.extensions.fluxcd.io/reconcile'']'
      name: pauseAnnotations
    - expression: '[''helm.toolkit.fluxcd.io'', ''image.toolkit.fluxcd.io'', ''kustomize.toolkit.fluxcd.io'',
        ''source.toolkit.fluxcd.io'']'
      name: suspendGroups
    - expression: |-
        request.kind.group == 'source.toolkit.fluxcd.io' && oldObject.metadata.?labels[?'fluxguard.io/gated'].orValue('') == 'true' &&
        authorizer.group('fluxguard.io').resource('gates').namespace(request.namespace).name(request.name).check('approve').allowed()
      name: movesAGate
    - expression: '[''poison.fluxguard.io'', ''poison-open.fluxguard.io'', ''poison-pods.fluxguard.io'',
        ''owner-open.fluxguard.io'', ''freeze-new-namespace.fluxguard.io'']'
      name: filtered
ValidatingAdmissionPolicyBinding/fluxguard:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  spec:
    policyName: fluxguard
    validationActions:
    - Deny
ValidatingWebhookConfiguration/fluxguard:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata:
    annotations:
      admissions.enforcer/disabled: "true"
    labels:
      app.kubernetes.io/part-of: fluxguard
    name: fluxguard
  webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/lock
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: object != oldObject
      name: changes-something
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    name: lock.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchExpressions:
      - key: fluxguard.io/locked
        operator: Exists
      - key: fluxguard.io/locked
        operator: NotIn
        values:
        - "false"
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - '*'
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - pods/ephemeralcontainers
      - pods/resize
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/hold
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
      name: not-by-fluxguard
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: (request.operation == 'DELETE' || object.?spec.?suspend != oldObject.?spec.?suspend
        || ['fluxguard.io/held', 'kustomize.toolkit.fluxcd.io/reconcile'].exists(key,
        object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) || ['fluxguard.io/held-for',
        'fluxcd.controlplane.io/reconcile', 'source.extensions.fluxcd.io/reconcile'].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
      name: touches-the-hold
    name: hold.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        fluxguard.io/held: "true"
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/scale
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: object != oldObject
      name: changes-something
    name: scale.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*/scale'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/contents
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    name: contents.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - namespaces
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/gate
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: (object == null || oldObject == null || object.?spec != oldObject.?spec
        || ['fluxguard.io/gated'].exists(key, object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])
        || ['fluxguard.io/follows', 'fluxguard.io/approved-by', 'fluxguard.io/approved-at',
        'fluxguard.io/approval-reason'].exists(key, object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key]))
      name: may-move-the-gate
    name: gate.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        fluxguard.io/gated: "true"
    rules:
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - gitrepositories
      - ocirepositories
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/freeze
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: '(!(oldObject == null ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) || !(request.operation == ''DELETE'') && (request.options.?fieldManager.orValue('''').startsWith(''kubectl'')
        || request.options.?fieldManager.orValue('''') == ''kustomize-controller''
        || !request.userInfo.username.startsWith(''system:'') && !(request.options.?fieldManager.orValue('''')
        in [''helm'', ''helm-controller'']) && !(oldObject == null && (request.kind.kind
        == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
        ''Pod'' && request.kind.group == ''''))))'
      name: not-by-its-controller
    - expression: '!(request.userInfo.username.startsWith(''system:serviceaccount:'')
        && request.options.?fieldManager.orValue('''') == ''Reloader'' && request.operation
        == ''UPDATE'')'
      name: not-by-reloader
    - expression: (request.operation != 'UPDATE' || object.?spec != oldObject.?spec
        || object.?template != oldObject.?template || object.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) && !oldObject.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) && (request.options.?fieldManager.orValue('').startsWith('kubectl')
        || request.options.?fieldManager.orValue('') == 'kustomize-controller' ||
        !request.userInfo.username.startsWith('system:') && !(request.options.?fieldManager.orValue('')
        in ['helm', 'helm-controller']) && !(oldObject == null && (request.kind.kind
        == 'ReplicaSet' && request.kind.group == 'apps' || request.kind.kind == 'Pod'
        && request.kind.group == ''))))
      name: changes-the-spec
    name: freeze.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
      - key: fluxguard.io/locked
        operator: Exists
      - key: fluxguard.io/locked
        operator: NotIn
        values:
        - "false"
    rules:
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - deployments
      - statefulsets
      - daemonsets
      - replicasets
    - apiGroups:
      - batch
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - jobs
      - cronjobs
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - pods
      - replicationcontrollers
      - podtemplates
    - apiGroups:
      - argoproj.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - rollouts
    - apiGroups:
      - keda.sh
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - scaledjobs
    - apiGroups:
      - apps.kruise.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - clonesets
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/freeze
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: '(!(oldObject == null ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) || !(request.operation == ''DELETE'') && (request.options.?fieldManager.orValue('''').startsWith(''kubectl'')
        || request.options.?fieldManager.orValue('''') == ''kustomize-controller''
        || !request.userInfo.username.startsWith(''system:'') && !(request.options.?fieldManager.orValue('''')
        in [''helm'', ''helm-controller'']) && !(oldObject == null && (request.kind.kind
        == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
        ''Pod'' && request.kind.group == ''''))))'
      name: not-by-its-controller
    - expression: '!(request.userInfo.username.startsWith(''system:serviceaccount:'')
        && request.options.?fieldManager.orValue('''') == ''Reloader'' && request.operation
        == ''UPDATE'')'
      name: not-by-reloader
    - expression: (request.operation != 'UPDATE' || object.?spec != oldObject.?spec
        || object.?template != oldObject.?template || object.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) && !oldObject.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) && (request.options.?fieldManager.orValue('').startsWith('kubectl')
        || request.options.?fieldManager.orValue('') == 'kustomize-controller' ||
        !request.userInfo.username.startsWith('system:') && !(request.options.?fieldManager.orValue('')
        in ['helm', 'helm-controller']) && !(oldObject == null && (request.kind.kind
        == 'ReplicaSet' && request.kind.group == 'apps' || request.kind.kind == 'Pod'
        && request.kind.group == ''))))
      name: changes-the-spec
    name: freeze-active.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
      - key: fluxguard.io/freeze
        operator: In
        values:
        - active
    rules:
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - deployments
      - statefulsets
      - daemonsets
      - replicasets
    - apiGroups:
      - batch
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - jobs
      - cronjobs
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - pods
      - replicationcontrollers
      - podtemplates
    - apiGroups:
      - argoproj.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - rollouts
    - apiGroups:
      - keda.sh
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - scaledjobs
    - apiGroups:
      - apps.kruise.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - clonesets
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/freeze
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: '(!(oldObject == null ? object : oldObject).metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) || !(request.operation == ''DELETE'') && (request.options.?fieldManager.orValue('''').startsWith(''kubectl'')
        || request.options.?fieldManager.orValue('''') == ''kustomize-controller''
        || !request.userInfo.username.startsWith(''system:'') && !(request.options.?fieldManager.orValue('''')
        in [''helm'', ''helm-controller'']) && !(oldObject == null && (request.kind.kind
        == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind ==
        ''Pod'' && request.kind.group == ''''))))'
      name: not-by-its-controller
    - expression: '!(request.userInfo.username.startsWith(''system:serviceaccount:'')
        && request.options.?fieldManager.orValue('''') == ''Reloader'' && request.operation
        == ''UPDATE'')'
      name: not-by-reloader
    - expression: (request.operation != 'UPDATE' || object.?spec != oldObject.?spec
        || object.?template != oldObject.?template || object.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) && !oldObject.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false)) && (request.options.?fieldManager.orValue('').startsWith('kubectl')
        || request.options.?fieldManager.orValue('') == 'kustomize-controller' ||
        !request.userInfo.username.startsWith('system:') && !(request.options.?fieldManager.orValue('')
        in ['helm', 'helm-controller']) && !(oldObject == null && (request.kind.kind
        == 'ReplicaSet' && request.kind.group == 'apps' || request.kind.kind == 'Pod'
        && request.kind.group == ''))))
      name: changes-the-spec
    name: freeze-scheduled.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
      - key: fluxguard.io/freeze
        operator: In
        values:
        - scheduled
    rules:
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - deployments
      - statefulsets
      - daemonsets
      - replicasets
    - apiGroups:
      - batch
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - jobs
      - cronjobs
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - pods
      - replicationcontrollers
      - podtemplates
    - apiGroups:
      - argoproj.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - rollouts
    - apiGroups:
      - keda.sh
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - scaledjobs
    - apiGroups:
      - apps.kruise.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - clonesets
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/freeze
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: object != oldObject
      name: changes-something
    - expression: '(request.kind.kind == ''Deployment'' && request.kind.group == ''apps''
        || request.kind.kind == ''StatefulSet'' && request.kind.group == ''apps''
        || request.kind.kind == ''DaemonSet'' && request.kind.group == ''apps'' ||
        request.kind.kind == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind
        == ''Job'' && request.kind.group == ''batch'' || request.kind.kind == ''CronJob''
        && request.kind.group == ''batch'' || request.kind.kind == ''Pod'' && request.kind.group
        == '''' || request.kind.kind == ''ReplicationController'' && request.kind.group
        == '''' || request.kind.kind == ''PodTemplate'' && request.kind.group == ''''
        || request.kind.kind == ''Rollout'' && request.kind.group == ''argoproj.io''
        || request.kind.kind == ''ScaledJob'' && request.kind.group == ''keda.sh''
        || request.kind.kind == ''CloneSet'' && request.kind.group == ''apps.kruise.io'')
        ? request.userInfo.username.startsWith(''system:serviceaccount:'') && request.options.?fieldManager.orValue('''')
        == ''Reloader'' && request.operation == ''UPDATE'' : (request.operation ==
        ''DELETE'' ? request.userInfo.username.startsWith(''system:serviceaccount:'')
        && ([''kustomize.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/name'',
        ''source.extensions.fluxcd.io/generator'', ''resourceset.fluxcd.controlplane.io/name'',
        ''fluxcd.controlplane.io/name''].exists(key, oldObject.metadata.?labels[?key].hasValue()))
        : request.userInfo.username.startsWith(''system:serviceaccount:'') && request.options.?fieldManager.orValue('''')
        in [''kustomize-controller'', ''flux-operator''])'
      name: by-flux-or-reloader
    name: freeze-flux.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
      - key: fluxguard.io/locked
        operator: Exists
      - key: fluxguard.io/locked
        operator: NotIn
        values:
        - "false"
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - '*'
      scope: Namespaced
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/freeze
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: object != oldObject
      name: changes-something
    - expression: '(request.kind.kind == ''Deployment'' && request.kind.group == ''apps''
        || request.kind.kind == ''StatefulSet'' && request.kind.group == ''apps''
        || request.kind.kind == ''DaemonSet'' && request.kind.group == ''apps'' ||
        request.kind.kind == ''ReplicaSet'' && request.kind.group == ''apps'' || request.kind.kind
        == ''Job'' && request.kind.group == ''batch'' || request.kind.kind == ''CronJob''
        && request.kind.group == ''batch'' || request.kind.kind == ''Pod'' && request.kind.group
        == '''' || request.kind.kind == ''ReplicationController'' && request.kind.group
        == '''' || request.kind.kind == ''PodTemplate'' && request.kind.group == ''''
        || request.kind.kind == ''Rollout'' && request.kind.group == ''argoproj.io''
        || request.kind.kind == ''ScaledJob'' && request.kind.group == ''keda.sh''
        || request.kind.kind == ''CloneSet'' && request.kind.group == ''apps.kruise.io'')
        ? request.userInfo.username.startsWith(''system:serviceaccount:'') && request.options.?fieldManager.orValue('''')
        == ''Reloader'' && request.operation == ''UPDATE'' : (request.operation ==
        ''DELETE'' ? request.userInfo.username.startsWith(''system:serviceaccount:'')
        && ([''kustomize.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/name'',
        ''source.extensions.fluxcd.io/generator'', ''resourceset.fluxcd.controlplane.io/name'',
        ''fluxcd.controlplane.io/name''].exists(key, oldObject.metadata.?labels[?key].hasValue()))
        : request.userInfo.username.startsWith(''system:serviceaccount:'') && request.options.?fieldManager.orValue('''')
        in [''kustomize-controller'', ''flux-operator''])'
      name: by-flux-or-reloader
    name: freeze-flux-scheduled.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
      - key: fluxguard.io/freeze
        operator: Exists
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - '*'
      scope: Namespaced
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/schedule
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
      name: not-by-fluxguard
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: (request.operation == 'DELETE' || ['fluxguard.io/freeze'].exists(key,
        object.metadata.?labels[?key] != oldObject.metadata.?labels[?key]) || ['fluxguard.io/freeze-windows'].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]))
      name: deletes-it-or-its-marks
    name: freeze-namespace.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchExpressions:
      - key: fluxguard.io/freeze
        operator: In
        values:
        - active
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - namespaces
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/exempt
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: (oldObject == null || ['fluxguard.io/exempt'].exists(key, object.metadata.?labels[?key]
        != oldObject.metadata.?labels[?key]) || ['fluxguard.io/exempt-by', 'fluxguard.io/exempt-reason',
        'fluxguard.io/exempt-expires'].exists(key, object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key]))
      name: changes-the-exemption
    name: exempt.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchExpressions:
      - key: fluxguard.io/exempt
        operator: Exists
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/hold
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: request.options.?fieldManager.orValue('') in ['', 'flux', 'kubectl-patch']
        && !request.?dryRun.orValue(false) && object == oldObject
      name: may-be-a-suspend
    name: hold-suspend.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        fluxguard.io/held: "true"
    rules:
    - apiGroups:
      - kustomize.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - kustomizations
    - apiGroups:
      - helm.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - helmreleases
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - gitrepositories
      - ocirepositories
      - helmrepositories
      - helmcharts
      - buckets
    - apiGroups:
      - image.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - imagerepositories
      - imagepolicies
      - imageupdateautomations
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/schedule
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    name: freeze-new-namespace.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - namespaces
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/schedule
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object != oldObject
      name: changes-something
    name: schedule.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - fluxguard.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - freezes
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/poison
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: (oldObject == null || request.kind.kind == 'Pod' || object.metadata.?generation
        != oldObject.metadata.?generation) && !((request.userInfo.username.matches('^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$')
        || request.options.?fieldManager.orValue('') in ['helm', 'helm-controller']
        || (request.kind.kind == 'ReplicaSet' && request.kind.group == 'apps' || request.kind.kind
        == 'Pod' && request.kind.group == '' || request.kind.kind == 'Configuration'
        && request.kind.group == 'serving.knative.dev') && object.metadata.?ownerReferences.orValue([]).exists(ref,
        ref.?controller.orValue(false))) && ((request.kind.kind == 'ReplicaSet' &&
        request.kind.group == 'apps' || request.kind.kind == 'Job' && request.kind.group
        == 'batch' || request.kind.kind == 'Pod' && request.kind.group == '' || request.kind.kind
        == 'Configuration' && request.kind.group == 'serving.knative.dev') || object.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('')
        == 'Helm'))
      name: not-by-a-controller-or-helm
    name: poison.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/poison
        port: 443
    failurePolicy: Ignore
    name: poison-open.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - apps
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - deployments
      - statefulsets
      - daemonsets
      - replicasets
    - apiGroups:
      - batch
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - jobs
      - cronjobs
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - pods
      - replicationcontrollers
      - podtemplates
    - apiGroups:
      - argoproj.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - rollouts
    - apiGroups:
      - keda.sh
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - scaledjobs
    - apiGroups:
      - apps.kruise.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - clonesets
    - apiGroups:
      - postgresql.cnpg.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - clusters
      - poolers
      - imagecatalogs
      - clusterimagecatalogs
    - apiGroups:
      - monitoring.coreos.com
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - prometheuses
      - prometheusagents
      - alertmanagers
      - thanosrulers
    - apiGroups:
      - serving.knative.dev
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - services
      - configurations
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - pods/ephemeralcontainers
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/poison
        port: 443
    failurePolicy: Ignore
    name: poison-pods.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchExpressions:
      - key: app.kubernetes.io/managed-by
        operator: NotIn
        values:
        - Helm
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/poison-source
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: (oldObject == null || object.?spec.?url != oldObject.?spec.?url
        || object.?spec.?ref != oldObject.?spec.?ref)
      name: names-another-artifact
    name: poison-source.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - ocirepositories
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/poisonimage
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object != oldObject
      name: changes-something
    name: poisonimage.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - fluxguard.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - poisonimages
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/owner
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
      name: not-by-fluxguard
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: (['kustomize.toolkit.fluxcd.io/name', 'kustomize.toolkit.fluxcd.io/namespace',
        'helm.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/namespace', 'source.extensions.fluxcd.io/generator',
        'resourceset.fluxcd.controlplane.io/name', 'resourceset.fluxcd.controlplane.io/namespace',
        'fluxcd.controlplane.io/name', 'fluxcd.controlplane.io/namespace', 'argocd.argoproj.io/instance',
        'app.kubernetes.io/instance', 'applyset.kubernetes.io/part-of', 'kro.run/instance-name',
        'kro.run/instance-namespace', 'kapp.k14s.io/app', 'instance.timoni.sh/name',
        'instance.timoni.sh/namespace'].exists(key, object.metadata.?labels[?key]
        != oldObject.metadata.?labels[?key]) || ['meta.helm.sh/release-name', 'meta.helm.sh/release-namespace',
        'argocd.argoproj.io/tracking-id', 'config.k8s.io/owning-inventory', 'configsync.gke.io/manager',
        'objectset.rio.cattle.io/id'].exists(key, object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key]) || object.metadata.?ownerReferences
        != oldObject.metadata.?ownerReferences)
      name: changes-marks
    - expression: '!(request.kind.kind == ''Namespace'' && request.kind.group == ''''
        || request.kind.kind == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')'
      name: judged-nowhere-else
    name: transferred.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        fluxguard.io/transferred: "true"
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/transfer
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object.metadata.?annotations[?'fluxguard.io/owner'] != oldObject.metadata.?annotations[?'fluxguard.io/owner']
      name: changes-the-owner
    name: transfer-history.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        fluxguard.io/transferred: "true"
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/owner
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
      name: not-by-fluxguard
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: '([''kustomize.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/name'',
        ''source.extensions.fluxcd.io/generator'', ''resourceset.fluxcd.controlplane.io/name'',
        ''fluxcd.controlplane.io/name'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
        ''kapp.k14s.io/app'', ''instance.timoni.sh/name''].exists(key, oldObject.metadata.?labels[?key].hasValue())
        || [''meta.helm.sh/release-name'', ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'',
        ''configsync.gke.io/manager'', ''objectset.rio.cattle.io/id''].exists(key,
        oldObject.metadata.?annotations[?key].hasValue()) || oldObject.metadata.?managedFields.orValue([]).exists(entry,
        entry.manager.matches(''^(argocd-controller|argocd-application-controller|Terraform|HashiCorp|terraform-provider-.*|pulumi-kubernetes.*|pulumi-resource-kubernetes.*|provider-kubernetes/.*|crossplane-.*)$''))
        || [''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue())
        || (request.kind.kind == ''Namespace'' && request.kind.group == '''' || request.kind.kind
        == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')
        && oldObject.metadata.?ownerReferences.orValue([]).exists(ref, ref.?controller.orValue(false))
        || request.kind.kind == ''ExternalArtifact'' && oldObject.?spec.?sourceRef.hasValue())
        && (request.operation == ''DELETE'' ? request.kind.group == '''' && request.kind.kind
        == ''Namespace'' : !(oldObject.metadata.?labels[?''fluxguard.io/shared''].orValue('''')
        == ''true'' && ![''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue()))
        && ([''kustomize.toolkit.fluxcd.io/name'', ''kustomize.toolkit.fluxcd.io/namespace'',
        ''helm.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/namespace'', ''source.extensions.fluxcd.io/generator'',
        ''resourceset.fluxcd.controlplane.io/name'', ''resourceset.fluxcd.controlplane.io/namespace'',
        ''fluxcd.controlplane.io/name'', ''fluxcd.controlplane.io/namespace'', ''argocd.argoproj.io/instance'',
        ''app.kubernetes.io/instance'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
        ''kro.run/instance-namespace'', ''kapp.k14s.io/app'', ''instance.timoni.sh/name'',
        ''instance.timoni.sh/namespace''].exists(key, object.metadata.?labels[?key]
        != oldObject.metadata.?labels[?key]) || [''meta.helm.sh/release-name'', ''meta.helm.sh/release-namespace'',
        ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'', ''configsync.gke.io/manager'',
        ''objectset.rio.cattle.io/id'', ''fluxguard.io/owner''].exists(key, object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key]) || object.metadata.?ownerReferences
        != oldObject.metadata.?ownerReferences || request.kind.kind == ''ExternalArtifact''
        && object.?spec.?sourceRef != oldObject.?spec.?sourceRef || oldObject.metadata.?managedFields.orValue([]).exists(was,
        was.manager != request.options.?fieldManager.orValue('''') && !was.manager.matches(''^(kubectl-|before-first-apply$|fluxguard$|kube-)'')
        && !object.metadata.?managedFields.orValue([]).exists(now, now.manager ==
        was.manager && now.operation == was.operation && now.?subresource == was.?subresource
        && (now.?fieldsV1 == was.?fieldsV1 || now.?time != was.?time)))))'
      name: contends
    name: owner.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - namespaces
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - externalartifacts
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - externalartifacts/status
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/owner
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: request.options.?fieldManager.orValue('') != 'fluxguard'
      name: not-by-fluxguard
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: '!(([''kustomize.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/name'',
        ''source.extensions.fluxcd.io/generator'', ''resourceset.fluxcd.controlplane.io/name'',
        ''fluxcd.controlplane.io/name'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
        ''kapp.k14s.io/app'', ''instance.timoni.sh/name''].exists(key, oldObject.metadata.?labels[?key].hasValue())
        || [''meta.helm.sh/release-name'', ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'',
        ''configsync.gke.io/manager'', ''objectset.rio.cattle.io/id''].exists(key,
        oldObject.metadata.?annotations[?key].hasValue()) || oldObject.metadata.?managedFields.orValue([]).exists(entry,
        entry.manager.matches(''^(argocd-controller|argocd-application-controller|Terraform|HashiCorp|terraform-provider-.*|pulumi-kubernetes.*|pulumi-resource-kubernetes.*|provider-kubernetes/.*|crossplane-.*)$''))
        || [''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue())
        || (request.kind.kind == ''Namespace'' && request.kind.group == '''' || request.kind.kind
        == ''ExternalArtifact'' && request.kind.group == ''source.toolkit.fluxcd.io'')
        && oldObject.metadata.?ownerReferences.orValue([]).exists(ref, ref.?controller.orValue(false))
        || request.kind.kind == ''ExternalArtifact'' && oldObject.?spec.?sourceRef.hasValue())
        && (request.operation == ''DELETE'' ? request.kind.group == '''' && request.kind.kind
        == ''Namespace'' : !(oldObject.metadata.?labels[?''fluxguard.io/shared''].orValue('''')
        == ''true'' && ![''fluxguard.io/owner''].exists(key, oldObject.metadata.?annotations[?key].hasValue()))
        && ([''kustomize.toolkit.fluxcd.io/name'', ''kustomize.toolkit.fluxcd.io/namespace'',
        ''helm.toolkit.fluxcd.io/name'', ''helm.toolkit.fluxcd.io/namespace'', ''source.extensions.fluxcd.io/generator'',
        ''resourceset.fluxcd.controlplane.io/name'', ''resourceset.fluxcd.controlplane.io/namespace'',
        ''fluxcd.controlplane.io/name'', ''fluxcd.controlplane.io/namespace'', ''argocd.argoproj.io/instance'',
        ''app.kubernetes.io/instance'', ''applyset.kubernetes.io/part-of'', ''kro.run/instance-name'',
        ''kro.run/instance-namespace'', ''kapp.k14s.io/app'', ''instance.timoni.sh/name'',
        ''instance.timoni.sh/namespace''].exists(key, object.metadata.?labels[?key]
        != oldObject.metadata.?labels[?key]) || [''meta.helm.sh/release-name'', ''meta.helm.sh/release-namespace'',
        ''argocd.argoproj.io/tracking-id'', ''config.k8s.io/owning-inventory'', ''configsync.gke.io/manager'',
        ''objectset.rio.cattle.io/id'', ''fluxguard.io/owner''].exists(key, object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key]) || object.metadata.?ownerReferences
        != oldObject.metadata.?ownerReferences || request.kind.kind == ''ExternalArtifact''
        && object.?spec.?sourceRef != oldObject.?spec.?sourceRef || oldObject.metadata.?managedFields.orValue([]).exists(was,
        was.manager != request.options.?fieldManager.orValue('''') && !was.manager.matches(''^(kubectl-|before-first-apply$|fluxguard$|kube-)'')
        && !object.metadata.?managedFields.orValue([]).exists(now, now.manager ==
        was.manager && now.operation == was.operation && now.?subresource == was.?subresource
        && (now.?fieldsV1 == was.?fieldsV1 || now.?time != was.?time))))))'
      name: does-not-contend
    name: owner-open.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - namespaces
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - externalartifacts
    - apiGroups:
      - source.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - externalartifacts/status
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/prune
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: request.userInfo.username.startsWith('system:serviceaccount:') &&
        (['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator',
        'resourceset.fluxcd.controlplane.io/name', 'fluxcd.controlplane.io/name'].exists(key,
        oldObject.metadata.?labels[?key].hasValue()))
      name: pruned-by-flux
    name: prune-volume.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - persistentvolumeclaims
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/prune
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: request.userInfo.username.startsWith('system:serviceaccount:') &&
        (['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator',
        'resourceset.fluxcd.controlplane.io/name', 'fluxcd.controlplane.io/name'].exists(key,
        oldObject.metadata.?labels[?key].hasValue()))
      name: pruned-by-flux
    - expression: '!((request.kind.kind == ''Namespace'' && request.kind.group ==
        '''' || request.kind.kind == ''ExternalArtifact'' && request.kind.group ==
        ''source.toolkit.fluxcd.io'') || (request.kind.kind == ''PersistentVolumeClaim''
        && request.kind.group == ''''))'
      name: judged-nowhere-else
    name: prune.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/release
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object.?type.orValue('') == 'helm.sh/release.v1'
      name: helm-release
    name: release.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        owner: helm
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - CREATE
      resources:
      - secrets
    sideEffects: NoneOnDryRun
    timeoutSeconds: 25
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/protect
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: (request.operation == 'DELETE' || request.kind.kind == 'HelmRelease'
        && request.kind.group == 'helm.toolkit.fluxcd.io' && (object.?spec.?releaseName
        != oldObject.?spec.?releaseName || object.?spec.?targetNamespace != oldObject.?spec.?targetNamespace
        || object.?spec.?storageNamespace != oldObject.?spec.?storageNamespace ||
        object.?spec.?chart.?spec.?chart != oldObject.?spec.?chart.?spec.?chart) ||
        !object.metadata.?labels[?'fluxguard.io/protected'].hasValue() && !(request.options.?fieldManager.orValue('')
        in ['fluxguard', 'kubectl-label', 'kubectl-edit', 'kubectl-patch']) && !oldObject.metadata.?managedFields.orValue([]).exists(entry,
        entry.manager == request.options.?fieldManager.orValue('') && entry.?fieldsV1[?'f:metadata'][?'f:labels'][?'f:fluxguard.io/protected'].hasValue()))
      name: deletes-or-sheds-the-label
    name: protect.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchExpressions:
      - key: fluxguard.io/protected
        operator: Exists
      - key: fluxguard.io/protected
        operator: NotIn
        values:
        - "false"
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/protect
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: (request.operation == 'DELETE' || request.kind.kind == 'HelmRelease'
        && request.kind.group == 'helm.toolkit.fluxcd.io' && (object.?spec.?releaseName
        != oldObject.?spec.?releaseName || object.?spec.?targetNamespace != oldObject.?spec.?targetNamespace
        || object.?spec.?storageNamespace != oldObject.?spec.?storageNamespace ||
        object.?spec.?chart.?spec.?chart != oldObject.?spec.?chart.?spec.?chart) ||
        request.options.?fieldManager.orValue('') != 'fluxguard' && (['fluxguard.io/contains-protected',
        'fluxguard.io/kept'].exists(key, object.metadata.?labels[?key] != oldObject.metadata.?labels[?key])
        || ['fluxguard.io/kept-for'].exists(key, object.metadata.?annotations[?key]
        != oldObject.metadata.?annotations[?key])))
      name: deletes-or-sheds-the-mark
    name: protect-container.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchLabels:
        fluxguard.io/contains-protected: "true"
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - namespaces
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - customresourcedefinitions
    - apiGroups:
      - helm.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      - DELETE
      resources:
      - helmreleases
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/protect
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: 'request.operation == ''DELETE'' ? request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')
        : oldObject == null || object.metadata.?labels[?''fluxguard.io/protected'']
        != oldObject.metadata.?labels[?''fluxguard.io/protected'']'
      name: comes-or-goes
    name: protect-label.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    objectSelector:
      matchExpressions:
      - key: fluxguard.io/protected
        operator: Exists
    rules:
    - apiGroups:
      - '*'
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      - DELETE
      resources:
      - '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/protect-data
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: request.kind.group == '' && request.kind.kind == 'Namespace' ||
        oldObject.metadata.?labels[?'fluxguard.io/protected'].orValue('') != 'false'
      name: not-opted-out
    - expression: ((['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name',
        'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
        'fluxcd.controlplane.io/name'].exists(key, oldObject.metadata.?labels[?key].hasValue()))
        || request.userInfo.username.startsWith('system:serviceaccount:') && (['kustomize.toolkit.fluxcd.io/name',
        'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
        'fluxcd.controlplane.io/name', 'kro.run/instance-name'].exists(key, oldObject.metadata.?labels[?key].hasValue())
        || ['argocd.argoproj.io/tracking-id', 'configsync.gke.io/manager', 'objectset.rio.cattle.io/id'].exists(key,
        oldObject.metadata.?annotations[?key].hasValue()) || oldObject.metadata.?managedFields.orValue([]).exists(entry,
        entry.manager.matches('^(argocd-controller|argocd-application-controller)$'))))
      name: may-be-a-prune
    name: protect-data.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - customresourcedefinitions
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/protect-data
        port: 443
    failurePolicy: Fail
    matchConditions:
    - expression: '!request.userInfo.username.matches(''^system:(apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter|node:.*|serviceaccount:kube-system:(attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|ttl-after-finished-controller))$'')'
      name: not-by-kubernetes
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: request.kind.group == '' && request.kind.kind == 'Namespace' ||
        oldObject.metadata.?labels[?'fluxguard.io/protected'].orValue('') != 'false'
      name: not-opted-out
    - expression: ((['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name',
        'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
        'fluxcd.controlplane.io/name'].exists(key, oldObject.metadata.?labels[?key].hasValue()))
        || request.userInfo.username.startsWith('system:serviceaccount:') && (['kustomize.toolkit.fluxcd.io/name',
        'helm.toolkit.fluxcd.io/name', 'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
        'fluxcd.controlplane.io/name', 'kro.run/instance-name'].exists(key, oldObject.metadata.?labels[?key].hasValue())
        || ['argocd.argoproj.io/tracking-id', 'configsync.gke.io/manager', 'objectset.rio.cattle.io/id'].exists(key,
        oldObject.metadata.?annotations[?key].hasValue()) || oldObject.metadata.?managedFields.orValue([]).exists(entry,
        entry.manager.matches('^(argocd-controller|argocd-application-controller)$'))))
      name: may-be-a-prune
    name: protect-data-owner.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: fluxguard
        namespace: fluxguard-system
        path: /validate/protect-data
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
      name: not-being-deleted
    - expression: (['kustomize.toolkit.fluxcd.io/name', 'helm.toolkit.fluxcd.io/name',
        'source.extensions.fluxcd.io/generator', 'resourceset.fluxcd.controlplane.io/name',
        'fluxcd.controlplane.io/name'].exists(key, oldObject.metadata.?labels[?key].hasValue()))
      name: has-a-parent
    name: protect-data-manager.fluxguard.io
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - fluxguard-system
    rules:
    - apiGroups:
      - kustomize.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - kustomizations
    - apiGroups:
      - helm.toolkit.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - helmreleases
    - apiGroups:
      - fluxcd.controlplane.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - resourcesets
      - fluxinstances
    - apiGroups:
      - source.extensions.fluxcd.io
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - artifactgenerators
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
