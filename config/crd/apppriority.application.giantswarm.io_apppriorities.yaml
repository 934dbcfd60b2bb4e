---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: apppriorities.apppriority.application.giantswarm.io
spec:
  group: apppriority.application.giantswarm.io
  names:
    categories:
    - giantswarm
    kind: AppPriority
    listKind: AppPriorityList
    plural: apppriorities
    singular: apppriority
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.priority
      name: Priority
      type: integer
    - jsonPath: .spec.stabilisationDelay
      name: Delay
      type: string
    - jsonPath: .spec.gate
      name: Gate
      type: string
    - jsonPath: .spec.paused
      name: Paused
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Problem
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AppPriority is a policy that sorts Apps into a layer.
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
            description: AppPrioritySpec says which Apps form a layer, and how the
              layer holds later ones.
            properties:
              allowOverride:
                description: AllowOverride lets an App's override annotation pass
                  this layer's gate, batches and stages. The default is true.
                type: boolean
              clusters:
                description: |-
                  Clusters are globs of the cluster names that the policy applies to. If absent, it applies to all.
                  Their order is the order in which clusters take turns to upgrade.
                items:
                  type: string
                type: array
              drift:
                description: Drift is that of the members that set none. The default
                  is Ignore.
                enum:
                - Ignore
                - Warn
                - Correct
                type: string
              expect:
                description: Expect keeps the layer incomplete until these exist.
                properties:
                  apps:
                    description: Apps must exist in this layer or an earlier one.
                      An App's name, release name or chart name will do.
                    items:
                      type: string
                    type: array
                  helmReleases:
                    description: |-
                      HelmReleases are Flux HelmReleases, NAME or <cluster>-NAME in the cluster's namespace, that must be
                      Ready at their generation. They are only observed.
                    items:
                      type: string
                    type: array
                  minApps:
                    description: MinApps is the least number of members.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  resources:
                    description: Resources are objects on the target cluster that
                      must exist and be ready. They are only observed.
                    items:
                      description: Resource names an object on a target cluster.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          maxLength: 317
                          minLength: 1
                          type: string
                        kind:
                          description: Kind of the object.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: Name of the object.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: Namespace of the object. It is ignored for
                            a cluster-scoped kind, and otherwise defaults to "default".
                          maxLength: 63
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - name
                      type: object
                    maxItems: 32
                    type: array
                type: object
              gate:
                description: Gate says when the layer holds later ones. The default
                  is Always.
                enum:
                - Always
                - Bootstrap
                type: string
              healthChecks:
                description: |-
                  HealthChecks replace the judgement of the objects that they match, in every member's release and in
                  expect.resources. An App's own come first.
                items:
                  description: |-
                    HealthCheck replaces the judgement of the objects that it matches. Its expressions are CEL over an object's
                    top-level fields. One that cannot be evaluated means that the object is not ready.
                  properties:
                    apiVersion:
                      description: APIVersion of the objects. Only its group has to
                        match.
                      maxLength: 317
                      minLength: 1
                      type: string
                    current:
                      description: Current is true of an object that is ready. "true"
                        ignores the object.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    failed:
                      description: Failed is true of an object that has failed. It
                        is evaluated first.
                      maxLength: 2048
                      type: string
                    kind:
                      description: Kind of the objects.
                      maxLength: 63
                      minLength: 1
                      type: string
                    name:
                      description: Name of the object. If absent, every object of
                        the kind matches.
                      maxLength: 253
                      type: string
                  required:
                  - apiVersion
                  - current
                  - kind
                  type: object
                maxItems: 32
                type: array
              match:
                description: Match selects an App if any term does. If absent, every
                  App is selected.
                items:
                  description: Term selects an App if every field that is set does.
                    Names take * globs.
                  minProperties: 1
                  properties:
                    bundle:
                      description: Bundle selects bundles if true, and all other Apps
                        if false.
                      type: boolean
                    catalog:
                      description: Catalog is matched against spec.catalog, or the
                        name of a HelmRelease's source.
                      minLength: 1
                      type: string
                    kind:
                      description: Kind selects only Apps, or only the Flux HelmReleases
                        that Strata orders.
                      enum:
                      - App
                      - HelmRelease
                      type: string
                    name:
                      description: Name is matched against the App's name, its release
                        name and its chart name.
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace is matched against the App's own namespace.
                      minLength: 1
                      type: string
                    selector:
                      description: Selector is matched against the App's labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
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
                  type: object
                maxItems: 1000
                type: array
              maxWait:
                description: MaxWait is how long the layer may hold later ones. If
                  absent, it holds them for ever.
                maxLength: 32
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
                x-kubernetes-validations:
                - message: maxWait must be longer than zero; leave it out to hold
                    for ever
                  rule: duration(self) > duration('0s')
              notClusters:
                description: NotClusters are globs of the cluster names that the policy
                  does not apply to.
                items:
                  type: string
                type: array
              notMatch:
                description: NotMatch excludes an App if any term selects it.
                items:
                  description: Term selects an App if every field that is set does.
                    Names take * globs.
                  minProperties: 1
                  properties:
                    bundle:
                      description: Bundle selects bundles if true, and all other Apps
                        if false.
                      type: boolean
                    catalog:
                      description: Catalog is matched against spec.catalog, or the
                        name of a HelmRelease's source.
                      minLength: 1
                      type: string
                    kind:
                      description: Kind selects only Apps, or only the Flux HelmReleases
                        that Strata orders.
                      enum:
                      - App
                      - HelmRelease
                      type: string
                    name:
                      description: Name is matched against the App's name, its release
                        name and its chart name.
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace is matched against the App's own namespace.
                      minLength: 1
                      type: string
                    selector:
                      description: Selector is matched against the App's labels.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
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
                  type: object
                maxItems: 1000
                type: array
              onFailure:
                description: OnFailure is that of the members that set none. The default
                  is Retry.
                enum:
                - Retry
                - Rollback
                type: string
              paused:
                description: Paused stops installs, upgrades and uninstalls of this
                  layer on every cluster that the policy applies to.
                type: boolean
              priority:
                description: 'Priority orders the layers: a lower number deploys earlier.'
                format: int32
                maximum: 2147483647
                minimum: -2147483648
                type: integer
              stabilisationDelay:
                description: StabilisationDelay is how long the layer must stay Deployed
                  and healthy before later layers start.
                maxLength: 32
                pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                type: string
              strategy:
                description: Strategy limits how many upgrades run at once, and where
                  they run first.
                properties:
                  batchSize:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      BatchSize is how many of a cluster's Apps in this layer upgrade at once: a number or a percentage,
                      rounded down, at least 1. The default is the cluster's count of ready nodes.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of at least 1, or a percentage from
                        1% to 100%
                      rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^(100|[1-9][0-9]?)%$'')'
                  clusters:
                    anyOf:
                    - type: integer
                    - type: string
                    description: |-
                      Clusters is how many clusters upgrade this layer at once: a number or a percentage, rounded down,
                      at least 1. If absent, there is no limit.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a number of at least 1, or a percentage from
                        1% to 100%
                      rule: 'type(self) == int ? self >= 1 && self <= 1000000 : self.matches(''^(100|[1-9][0-9]?)%$'')'
                  stages:
                    description: Stages promote an upgrade through the fleet. A cluster
                      belongs to the first that matches it, else to a last one.
                    items:
                      description: Stage is a group of clusters that run an upgrade
                        before those of later stages get it.
                      properties:
                        clusters:
                          description: Clusters are globs of the clusters' names.
                          items:
                            type: string
                          minItems: 1
                          type: array
                        soak:
                          description: Soak is how long each of them must have been
                            Healthy with it. The default is 0.
                          maxLength: 32
                          pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                          type: string
                      required:
                      - clusters
                      type: object
                    maxItems: 32
                    type: array
                  type:
                    description: Type is AllAtOnce, the default, or InBatches.
                    enum:
                    - AllAtOnce
                    - InBatches
                    type: string
                type: object
                x-kubernetes-validations:
                - message: 'batchSize needs type: InBatches'
                  rule: '!has(self.batchSize) || (has(self.type) && self.type == ''InBatches'')'
              wait:
                description: 'Wait, if false, acts as spec.wait: false on every member.
                  The default is true.'
                type: boolean
            required:
            - priority
            type: object
          status:
            description: AppPriorityStatus is empty unless the policy cannot be read.
            properties:
              conditions:
                description: Conditions holds Ready, which is False with the reason
                  Invalid, while the policy cannot be read.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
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
                      description: status of the condition, one of True, False, Unknown.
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
