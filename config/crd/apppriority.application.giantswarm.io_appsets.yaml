---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: appsets.apppriority.application.giantswarm.io
spec:
  group: apppriority.application.giantswarm.io
  names:
    categories:
    - giantswarm
    kind: AppSet
    listKind: AppSetList
    plural: appsets
    singular: appset
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .status.apps
      name: Apps
      type: integer
    - jsonPath: .status.left
      name: Left
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: AppSet keeps a list of Apps on each cluster that it selects.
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
            description: |-
              AppSetSpec says which clusters get which Apps. A cluster is a Secret NAME-kubeconfig. Its labels are the Secret's,
              and over them those of a Cluster API Cluster of that name.
            properties:
              apps:
                description: Apps are what each cluster gets.
                items:
                  description: |-
                    AppSetEntry makes one App for each cluster. In its strings, ${cluster.name}, ${cluster.namespace} and
                    ${cluster.labels.KEY} are replaced, and $${ is a literal ${.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: Annotations for the App.
                      type: object
                    labels:
                      additionalProperties:
                        type: string
                      description: Labels for the App.
                      type: object
                    name:
                      description: Name makes the App <cluster>-<name>.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                    spec:
                      description: Spec is the App's. It is checked for each cluster,
                        once the overrides and replacements are made.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  - spec
                  type: object
                maxItems: 500
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              clusterSelector:
                description: ClusterSelector chooses among those clusters by their
                  labels. If absent, it chooses all.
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
              namespaces:
                description: Namespaces are globs of the namespaces in which clusters
                  are sought.
                items:
                  type: string
                minItems: 1
                type: array
              overrides:
                description: Overrides change the Apps of some clusters, in order.
                items:
                  description: AppSetOverride changes one App on some clusters.
                  properties:
                    app:
                      description: App is the name of an entry.
                      maxLength: 63
                      type: string
                    clusterSelector:
                      description: ClusterSelector chooses the clusters. If absent,
                        it chooses all.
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
                    spec:
                      description: Spec is a JSON merge patch of the entry's spec.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - app
                  - spec
                  type: object
                maxItems: 500
                type: array
              prune:
                description: Prune deletes the Apps that the AppSet no longer asks
                  for, and all of them when it is deleted.
                type: boolean
            required:
            - namespaces
            type: object
          status:
            default:
              observedGeneration: -1
            description: The default keeps kstatus from calling an AppSet current
              before Strata has seen it.
            properties:
              apps:
                description: Apps counts those that are written as the AppSet asks.
                format: int32
                type: integer
              clusters:
                description: Clusters counts those that are selected.
                format: int32
                type: integer
              conditions:
                description: Conditions holds Ready, which is True while there is
                  no problem other than Apps that are left.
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
              left:
                description: Left counts the AppSet's Apps that it no longer asks
                  for.
                format: int32
                type: integer
              moreProblems:
                description: MoreProblems counts those that Problems leaves out.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that every cluster
                  has been brought in line with, as far as it can be.
                format: int64
                type: integer
              problems:
                description: Problems lists the first few, one of each cluster before
                  the second of any.
                items:
                  description: AppSetProblem is something that keeps an App from being
                    as the AppSet asks.
                  properties:
                    app:
                      description: App is the App's name.
                      type: string
                    cluster:
                      description: Cluster is the cluster's name.
                      type: string
                    message:
                      description: Message names the cause.
                      type: string
                    namespace:
                      description: Namespace is the cluster's. Like Cluster and App,
                        it is absent for a fault of the AppSet as a whole.
                      type: string
                    reason:
                      description: Reason is Invalid, MissingLabel, Conflict, Failed
                        or Left. Later releases may add values.
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                maxItems: 50
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name becomes a label of the Apps, and may have at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
