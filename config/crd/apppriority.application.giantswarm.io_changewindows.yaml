---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: changewindows.apppriority.application.giantswarm.io
spec:
  group: apppriority.application.giantswarm.io
  names:
    categories:
    - giantswarm
    kind: ChangeWindow
    listKind: ChangeWindowList
    plural: changewindows
    singular: changewindow
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusters
      name: Clusters
      type: string
    - jsonPath: .spec.layers
      name: Layers
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ChangeWindow says when upgrades may start. One that cannot be
          read holds all that it covers.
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
            description: ChangeWindowSpec says which upgrades it covers. They start
              only inside an allow, and outside every deny.
            properties:
              allow:
                description: Allow lists when upgrades may start. If absent, they
                  may at any time.
                items:
                  description: Period is a schedule with a duration, or the time between
                    from and until.
                  properties:
                    duration:
                      description: Duration is how long it then lasts.
                      maxLength: 32
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    from:
                      description: From is an RFC 3339 time. If absent, the period
                        has begun.
                      maxLength: 64
                      type: string
                    reason:
                      description: Reason is shown on the Apps that the period holds.
                      maxLength: 256
                      type: string
                    schedule:
                      description: Schedule says when the period begins, in cron's
                        five fields.
                      maxLength: 256
                      type: string
                    timeZone:
                      description: TimeZone is that of Schedule, such as Europe/Berlin.
                        The default is UTC.
                      maxLength: 64
                      type: string
                    until:
                      description: Until is an RFC 3339 time. If absent, the period
                        never ends.
                      maxLength: 64
                      type: string
                  type: object
                maxItems: 100
                type: array
              allowOverride:
                description: AllowOverride lets an App's override annotation pass
                  the window. The default is true.
                type: boolean
              clusters:
                description: Clusters are globs of the names of the clusters that
                  it covers. If absent, it covers all.
                items:
                  type: string
                type: array
              deny:
                description: Deny lists when they may not, whatever Allow says.
                items:
                  description: Period is a schedule with a duration, or the time between
                    from and until.
                  properties:
                    duration:
                      description: Duration is how long it then lasts.
                      maxLength: 32
                      pattern: ^(0|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
                      type: string
                    from:
                      description: From is an RFC 3339 time. If absent, the period
                        has begun.
                      maxLength: 64
                      type: string
                    reason:
                      description: Reason is shown on the Apps that the period holds.
                      maxLength: 256
                      type: string
                    schedule:
                      description: Schedule says when the period begins, in cron's
                        five fields.
                      maxLength: 256
                      type: string
                    timeZone:
                      description: TimeZone is that of Schedule, such as Europe/Berlin.
                        The default is UTC.
                      maxLength: 64
                      type: string
                    until:
                      description: Until is an RFC 3339 time. If absent, the period
                        never ends.
                      maxLength: 64
                      type: string
                  type: object
                maxItems: 100
                type: array
              layers:
                description: Layers are globs of the names of the layers that it covers.
                  Any policy of a layer names it. If absent, it covers all.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
