---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusterlayers.apppriority.application.giantswarm.io
spec:
  group: apppriority.application.giantswarm.io
  names:
    categories:
    - giantswarm
    kind: ClusterLayers
    listKind: ClusterLayersList
    plural: clusterlayers
    singular: clusterlayers
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.deployed
      name: Deployed
      type: integer
    - jsonPath: .status.apps
      name: Apps
      type: integer
    - jsonPath: .status.currentLayer
      name: Layer
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Stalled")].status
      name: Stalled
      type: string
    - jsonPath: .metadata.annotations.strata\.dev/paused
      name: Paused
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
        description: ClusterLayers shows the layers of one target cluster, and holds
          the scheduler's clocks. Strata writes it.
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
          status:
            description: ClusterLayersStatus is the state of one cluster. Its size
              does not grow with the number of Apps.
            properties:
              apps:
                description: Apps is the number of members of all layers.
                format: int32
                type: integer
              clocks:
                description: Clocks are the scheduler's memory of the cluster as a
                  whole.
                properties:
                  changingSince:
                    description: ChangingSince is when the present run of changes
                      began. It is absent once they have stopped.
                    format: date-time
                    type: string
                  deleting:
                    description: Deleting are the Apps that are being deleted.
                    properties:
                      count:
                        description: Count is the number of members.
                        format: int32
                        type: integer
                      digest:
                        description: Digest changes with any member.
                        format: int64
                        type: integer
                      latest:
                        description: Latest is the newest of the members' timestamps.
                        format: date-time
                        type: string
                    type: object
                  digest:
                    description: Digest stands for the Apps, their inputs and the
                      policies as last seen.
                    format: int64
                    type: integer
                  lastChange:
                    description: LastChange is when Digest last changed.
                    format: date-time
                    type: string
                  lastDeletion:
                    description: LastDeletion is when an App last joined them.
                    format: date-time
                    type: string
                type: object
              conditions:
                description: Conditions are Ready and Stalled.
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
              currentLayer:
                description: CurrentLayer is the first layer that is not stable.
                type: string
              deployed:
                description: Deployed is how many of them are Deployed.
                format: int32
                type: integer
              lastRollout:
                description: LastRollout is the latest that has ended and deployed
                  something.
                properties:
                  end:
                    description: End is when the last App was Deployed, or the last
                      delay ran out.
                    format: date-time
                    type: string
                  lastRequest:
                    description: LastRequest is when the last of its changes was asked
                      for.
                    format: date-time
                    type: string
                  readmitted:
                    description: Readmitted holds the first few Apps whose change
                      was replaced while under way, as by the fix of a failure.
                    items:
                      description: FirstAdmission is when an App was first admitted
                        in a rollout.
                      properties:
                        app:
                          description: App is a member of a layer.
                          properties:
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object. Empty means the
                                namespace of the object that refers to it.
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        at:
                          description: At is what the App's admission.at was then.
                          format: date-time
                          type: string
                      required:
                      - app
                      - at
                      type: object
                    maxItems: 10
                    type: array
                  start:
                    description: Start is when the scheduler saw the first change.
                      One that is paused, or awaits approval, a stage or a window,
                      does not count yet.
                    format: date-time
                    type: string
                type: object
              layers:
                description: Layers lists the layers that have members, expect some,
                  or have a past to remember, earliest first.
                items:
                  description: LayerStatus is the state of one layer on one cluster.
                  properties:
                    apps:
                      description: Apps is the number of members.
                      format: int32
                      type: integer
                    blockers:
                      description: Blockers names the first few things that keep the
                        layer from being stable.
                      items:
                        type: string
                      maxItems: 10
                      type: array
                    clocks:
                      description: Clocks are the scheduler's memory of the layer.
                      properties:
                        bootstrapped:
                          description: Bootstrapped is set once the layer has been
                            stable with members.
                          type: boolean
                        clusterID:
                          description: ClusterID is the target cluster that DeployedSince,
                            UnstableSince and Bootstrapped speak of.
                          type: string
                        deployedSince:
                          description: DeployedSince is when the stabilisation delay
                            began. It is absent while a member is not Deployed.
                          format: date-time
                          type: string
                        holdingSince:
                          description: HoldingSince is when the layer began to hold
                            something.
                          format: date-time
                          type: string
                        lastStable:
                          description: LastStable is when the layer last became stable.
                          format: date-time
                          type: string
                        leaving:
                          description: Leaving is set while a member that held the
                            layer is being deleted.
                          type: boolean
                        left:
                          description: Left is when the last such member was gone.
                            It is absent once the settle window has passed.
                          format: date-time
                          type: string
                        members:
                          description: Members are the Deployed members that DeployedSince
                            speaks of.
                          properties:
                            count:
                              description: Count is the number of members.
                              format: int32
                              type: integer
                            digest:
                              description: Digest changes with any member.
                              format: int64
                              type: integer
                            latest:
                              description: Latest is the newest of the members' timestamps.
                              format: date-time
                              type: string
                          type: object
                        turnEnded:
                          description: TurnEnded is when the cluster lost its turn
                            before the layer was stable.
                          format: date-time
                          type: string
                        turnExpired:
                          description: TurnExpired is set if it lost the turn to maxWait,
                            which sends it to the back of the queue.
                          type: boolean
                        turnSince:
                          description: TurnSince is when the cluster got its turn
                            to upgrade this layer.
                          format: date-time
                          type: string
                        unstableSince:
                          description: UnstableSince is when maxWait began. It is
                            absent while the layer is stable.
                          format: date-time
                          type: string
                      type: object
                    deployed:
                      description: Deployed is how many members are Deployed.
                      format: int32
                      type: integer
                    expired:
                      description: 'Expired is set once maxWait has passed: the layer
                        holds nothing until it is next stable.'
                      type: boolean
                    failed:
                      description: Failed is how many members are Failed or Invalid.
                      format: int32
                      type: integer
                    name:
                      description: Name is the name of the layer's first policy, or
                        "unassigned".
                      type: string
                    priority:
                      description: Priority is absent in the layer "unassigned".
                      format: int32
                      type: integer
                    stableAt:
                      description: StableAt is when the layer became stable, or will
                        if nothing breaks.
                      format: date-time
                      type: string
                    state:
                      description: State is how far the layer has come.
                      enum:
                      - Empty
                      - Waiting
                      - Deploying
                      - Failed
                      - Stabilising
                      - Stable
                      - Degraded
                      type: string
                    unhealthy:
                      description: Unhealthy is how many members were Deployed and
                        are not Healthy.
                      format: int32
                      type: integer
                    waitingFor:
                      description: WaitingFor is Blockers as data.
                      items:
                        description: Blocker is something that is waited for.
                        properties:
                          detail:
                            description: Detail says in words what is wrong with it,
                              if that is more than not being done yet.
                            type: string
                          kind:
                            description: |-
                              Kind is App, HelmRelease, Cluster, Policy or ChangeWindow; Missing for an App that does not exist, Misplaced for one in a later
                              layer, Unwritten for one that an AppSet has yet to create or update, MinApps for a lack of members, and Resource for an expected object on the target cluster.
                            type: string
                          name:
                            description: Name of what is waited for. An ordered HelmRelease
                              is the App helmrelease/NAME.
                            type: string
                          namespace:
                            description: Namespace is absent for a cluster, and for
                              what does not exist.
                            type: string
                          reason:
                            description: Reason is that of an App's Ready condition,
                              unless the App is making ordinary progress.
                            type: string
                        required:
                        - kind
                        type: object
                      maxItems: 10
                      type: array
                  required:
                  - apps
                  - deployed
                  - name
                  - state
                  type: object
                type: array
              rollout:
                description: Rollout is present from when an App has a change to make
                  until none has, and every delay is served.
                properties:
                  end:
                    description: End is when the last App was Deployed, or the last
                      delay ran out.
                    format: date-time
                    type: string
                  lastRequest:
                    description: LastRequest is when the last of its changes was asked
                      for.
                    format: date-time
                    type: string
                  readmitted:
                    description: Readmitted holds the first few Apps whose change
                      was replaced while under way, as by the fix of a failure.
                    items:
                      description: FirstAdmission is when an App was first admitted
                        in a rollout.
                      properties:
                        app:
                          description: App is a member of a layer.
                          properties:
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object. Empty means the
                                namespace of the object that refers to it.
                              type: string
                          required:
                          - name
                          - namespace
                          type: object
                        at:
                          description: At is what the App's admission.at was then.
                          format: date-time
                          type: string
                      required:
                      - app
                      - at
                      type: object
                    maxItems: 10
                    type: array
                  start:
                    description: Start is when the scheduler saw the first change.
                      One that is paused, or awaits approval, a stage or a window,
                      does not count yet.
                    format: date-time
                    type: string
                type: object
              settings:
                description: Settings repeats the controller's flags, so that the
                  command line reaches the same decisions.
                properties:
                  appSelector:
                    description: AppSelector is --app-selector.
                    type: string
                  leaderElect:
                    description: LeaderElect is --leader-elect. The Leases in Namespace
                      then say whether the controller runs.
                    type: boolean
                  namespace:
                    description: Namespace is --namespace.
                    type: string
                  orderHelmReleases:
                    description: OrderHelmReleases is --order-helmreleases.
                    type: boolean
                  settle:
                    description: Settle is --settle.
                    type: string
                  stallAfter:
                    description: StallAfter is --stall-after.
                    type: string
                  trustedNamespaces:
                    description: TrustedNamespaces is --trusted-namespaces.
                    items:
                      type: string
                    type: array
                  watchNamespaces:
                    description: WatchNamespaces is --watch-namespaces, with Namespace
                      added. It is empty if all namespaces are watched.
                    items:
                      type: string
                    type: array
                type: object
            type: object
            x-kubernetes-map-type: atomic
        type: object
    served: true
    storage: true
    subresources:
      status: {}
