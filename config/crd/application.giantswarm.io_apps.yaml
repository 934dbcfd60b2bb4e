---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: apps.application.giantswarm.io
spec:
  group: application.giantswarm.io
  names:
    categories:
    - common
    - giantswarm
    kind: App
    listKind: AppList
    plural: apps
    singular: app
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.version
      name: Desired Version
      priority: 1
      type: string
    - jsonPath: .status.version
      name: Installed Version
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Created At
      type: date
    - jsonPath: .status.release.lastDeployed
      name: Last Deployed
      type: date
    - jsonPath: .status.release.status
      name: Status
      type: string
    - jsonPath: .status.cluster
      name: Cluster
      priority: 1
      type: string
    - jsonPath: .status.layer
      name: Layer
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: App is one Helm release on one cluster.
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
            description: AppSpec says which chart goes where, with which values.
            properties:
              autoUpgrade:
                description: AutoUpgrade, if false, keeps the installed release until
                  a change is approved. The default is true.
                nullable: true
                type: boolean
              backend:
                description: |-
                  Backend delivers the release. The default is the controller's --backend. An App keeps the backend
                  that it was installed with.
                enum:
                - helm
                - flux
                type: string
                x-kubernetes-validations:
                - message: 'backend cannot be changed: an App keeps the backend that
                    it was installed with'
                  rule: self == oldSelf
              catalog:
                description: Catalog is the name of the Catalog that holds the chart.
                type: string
              catalogNamespace:
                description: |-
                  CatalogNamespace is the Catalog's namespace. If empty, the Catalog is sought in "default", "giantswarm",
                  Strata's namespace and the App's, in that order.
                nullable: true
                type: string
              clusterValues:
                description: |-
                  ClusterValues, if false, leaves out the ConfigMap "<cluster>-cluster-values" unless the App refers to it.
                  The default is true.
                nullable: true
                type: boolean
              config:
                description: Config holds cluster-level values.
                nullable: true
                properties:
                  configMap:
                    description: ConfigMap holds plain values.
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  secret:
                    description: Secret holds confidential values. Any Secret beats
                      every ConfigMap.
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                type: object
              deletionPolicy:
                description: DeletionPolicy says what becomes of the release when
                  the App is deleted. The default is Uninstall.
                enum:
                - Uninstall
                - Orphan
                type: string
              dependencies:
                description: Dependencies names Apps of the same cluster that this
                  one needs or excludes.
                nullable: true
                properties:
                  conflictsWith:
                    description: ConflictsWith keeps this App and each of these from
                      both being installed.
                    items:
                      description: Dependency is NAME or NAME@RANGE. NAME is an App's
                        name, release name or chart name.
                      maxLength: 400
                      pattern: ^[^@\s]+(@.+)?$
                      type: string
                    maxItems: 100
                    type: array
                  requiresDeployed:
                    description: RequiresDeployed holds the App until each of these
                      is Deployed. They must lie in earlier layers.
                    items:
                      description: Dependency is NAME or NAME@RANGE. NAME is an App's
                        name, release name or chart name.
                      maxLength: 400
                      pattern: ^[^@\s]+(@.+)?$
                      type: string
                    maxItems: 100
                    type: array
                  requiresOneOf:
                    description: RequiresOneOf holds the App until one App of each
                      list is Deployed. They must lie in earlier layers.
                    items:
                      description: Alternatives lists dependencies of which one is
                        enough.
                      items:
                        description: Dependency is NAME or NAME@RANGE. NAME is an
                          App's name, release name or chart name.
                        maxLength: 400
                        pattern: ^[^@\s]+(@.+)?$
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                    maxItems: 100
                    type: array
                type: object
              drift:
                description: Drift says what is done about objects that differ from
                  the deployed manifest. The default is the policy's.
                enum:
                - Ignore
                - Warn
                - Correct
                type: string
              extraConfigs:
                description: ExtraConfigs holds further values, merged by priority.
                items:
                  description: ExtraConfig names an object with further values.
                  properties:
                    kind:
                      default: configMap
                      description: Kind of the object.
                      enum:
                      - configMap
                      - secret
                      type: string
                    name:
                      description: Name of the object.
                      type: string
                    namespace:
                      description: Namespace of the object.
                      type: string
                    priority:
                      default: 25
                      description: 'Priority is the merge position: 1-50 before config,
                        51-100 before userConfig, 101-150 after it.'
                      format: int32
                      maximum: 150
                      minimum: 1
                      type: integer
                  required:
                  - name
                  - namespace
                  type: object
                nullable: true
                type: array
                x-kubernetes-list-map-keys:
                - kind
                - name
                - namespace
                x-kubernetes-list-type: map
              healthChecks:
                description: |-
                  HealthChecks replace the judgement of the release's objects that they match. The first match counts, and
                  these come before those of the App's policies.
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
                nullable: true
                type: array
              install:
                description: Install tunes installs.
                nullable: true
                properties:
                  skipCRDs:
                    description: SkipCRDs omits the chart's crds/ folder, on installs
                      and upgrades.
                    nullable: true
                    type: boolean
                  timeout:
                    description: Timeout bounds each wait of an attempt. The default
                      is 5m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m))+$
                    type: string
                type: object
              kubeConfig:
                description: KubeConfig selects the target cluster.
                nullable: true
                properties:
                  context:
                    description: 'Context is ignored: the kubeconfig''s current context
                      is used.'
                    nullable: true
                    properties:
                      name:
                        description: Name of the context.
                        type: string
                    required:
                    - name
                    type: object
                  inCluster:
                    description: InCluster targets the cluster that Strata runs in.
                      Secret is then ignored.
                    nullable: true
                    type: boolean
                  secret:
                    description: Secret holds a kubeconfig under the key "kubeConfig"
                      or "value". The default is "<cluster>-kubeconfig".
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                type: object
              name:
                description: Name is the chart's name.
                type: string
              namespace:
                description: Namespace is the release's namespace on the target cluster.
                  It is created if absent.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: 'namespace cannot be changed: a release cannot move between
                    namespaces; create a new App'
                  rule: self == oldSelf
              namespaceConfig:
                description: NamespaceConfig is put on the target namespace.
                nullable: true
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the namespace.
                    nullable: true
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels for the namespace.
                    nullable: true
                    type: object
                type: object
              onFailure:
                description: OnFailure says what becomes of an upgrade that fails.
                  The default is the policy's.
                enum:
                - Retry
                - Rollback
                type: string
              patches:
                description: Patches are applied to the rendered chart, in order.
                  One that matches nothing fails the attempt.
                items:
                  description: Patch is a kustomize patch of the rendered chart.
                  properties:
                    patch:
                      description: Patch is a strategic merge patch or a JSON 6902
                        patch, in YAML or JSON.
                      maxLength: 65536
                      minLength: 1
                      type: string
                    target:
                      description: Target selects the objects to patch. A strategic
                        merge patch without one names its object itself.
                      minProperties: 1
                      properties:
                        annotationSelector:
                          description: AnnotationSelector is a label selector, which
                            is matched against the objects' annotations.
                          type: string
                        group:
                          description: Group of the objects.
                          type: string
                        kind:
                          description: Kind of the objects.
                          type: string
                        labelSelector:
                          description: LabelSelector is matched against the objects'
                            labels.
                          type: string
                        name:
                          description: Name of the objects.
                          type: string
                        namespace:
                          description: Namespace of the objects, as the chart renders
                            it.
                          type: string
                        version:
                          description: Version of the objects.
                          type: string
                      type: object
                  required:
                  - patch
                  type: object
                maxItems: 64
                nullable: true
                type: array
              releaseName:
                description: ReleaseName is the Helm release's name. The default is
                  the App's name, less its cluster's if that is another one.
                maxLength: 53
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                type: string
                x-kubernetes-validations:
                - message: 'releaseName cannot be changed: a release cannot be renamed;
                    create a new App'
                  rule: self == oldSelf || self.size() == 0 || oldSelf.size() == 0
              rollback:
                description: Rollback tunes the rollbacks of onFailure. Its timeout
                  defaults to that of upgrades.
                nullable: true
                properties:
                  recreate:
                    description: |-
                      Recreate, under upgrade only, replaces an object whose immutable field changes. Claims, volumes, namespaces and
                      CRDs are never replaced.
                    nullable: true
                    type: boolean
                  timeout:
                    description: Timeout bounds each wait of an attempt. The default
                      is 5m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m))+$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: recreate belongs under upgrade
                  rule: '!has(self.recreate)'
              serviceAccountName:
                description: |-
                  ServiceAccountName is the account, in the App's namespace, that installs an in-cluster App.
                  Outside the trusted namespaces it defaults to "default".
                maxLength: 253
                nullable: true
                pattern: ^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$
                type: string
              takeOwnership:
                description: TakeOwnership makes the chart's objects and CRDs the
                  release's even if they exist, and are someone else's.
                nullable: true
                type: boolean
              uninstall:
                description: Uninstall tunes uninstalls.
                nullable: true
                properties:
                  recreate:
                    description: |-
                      Recreate, under upgrade only, replaces an object whose immutable field changes. Claims, volumes, namespaces and
                      CRDs are never replaced.
                    nullable: true
                    type: boolean
                  timeout:
                    description: Timeout bounds each wait of an attempt. The default
                      is 5m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m))+$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: recreate belongs under upgrade
                  rule: '!has(self.recreate)'
              upgrade:
                description: Upgrade tunes upgrades.
                nullable: true
                properties:
                  recreate:
                    description: |-
                      Recreate, under upgrade only, replaces an object whose immutable field changes. Claims, volumes, namespaces and
                      CRDs are never replaced.
                    nullable: true
                    type: boolean
                  timeout:
                    description: Timeout bounds each wait of an attempt. The default
                      is 5m.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m))+$
                    type: string
                type: object
              userConfig:
                description: UserConfig holds user-level values.
                nullable: true
                properties:
                  configMap:
                    description: ConfigMap holds plain values.
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  secret:
                    description: Secret holds confidential values. Any Secret beats
                      every ConfigMap.
                    nullable: true
                    properties:
                      name:
                        description: Name of the object.
                        type: string
                      namespace:
                        description: Namespace of the object. Empty means the namespace
                          of the object that refers to it.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                type: object
              values:
                description: Values are merged after all ConfigMaps and before Secrets.
                nullable: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              version:
                description: Version is an exact chart version or a semver range.
                type: string
              wait:
                description: Wait, if false, makes the App Deployed as soon as its
                  release is written. The default is true.
                nullable: true
                type: boolean
            required:
            - catalog
            - name
            - namespace
            - version
            type: object
            x-kubernetes-validations:
            - message: 'kubeConfig.inCluster cannot be changed: a release cannot move
                between clusters; create a new App'
              rule: (has(self.kubeConfig) && has(self.kubeConfig.inCluster) && self.kubeConfig.inCluster)
                == (has(oldSelf.kubeConfig) && has(oldSelf.kubeConfig.inCluster) &&
                oldSelf.kubeConfig.inCluster)
          status:
            default:
              observedGeneration: -1
            description: The default keeps kstatus from calling an App current before
              Strata has seen it.
            properties:
              admission:
                description: Admission is what the scheduler asks of the deployer.
                properties:
                  afterFailure:
                    description: AfterFailure is set if this admission replaced an
                      upgrade that had failed.
                    type: boolean
                  at:
                    description: At is when admittedRevision was admitted. It is absent
                      if the revision was adopted.
                    format: date-time
                    type: string
                  barrier:
                    description: Barrier is written by the scheduler to learn that
                      its watch has caught up. It asks nothing of the deployer.
                    format: date-time
                    type: string
                  chart:
                    description: Chart belongs to admittedRevision.
                    properties:
                      catalog:
                        description: Catalog is where the chart is fetched from.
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
                      entry:
                        description: Entry is the chart's name in the catalog, where
                          that differs from Name.
                        type: string
                      name:
                        description: Name is the name in the chart's Chart.yaml.
                        type: string
                      version:
                        description: Version is the exact version.
                        type: string
                    required:
                    - catalog
                    - name
                    - version
                    type: object
                  clusterPaused:
                    description: ClusterPaused repeats the pause on the ClusterLayers,
                      so that it outlives that object.
                    type: boolean
                  drift:
                    description: Drift is the App's or its policy's, unless that is
                      Ignore. During a pause, Correct is given as Warn.
                    enum:
                    - Ignore
                    - Warn
                    - Correct
                    type: string
                  gates:
                    description: Gates are the earlier layers to read on the target
                      cluster before the change begins.
                    properties:
                      except:
                        description: Except are a bundle's own descendants, which
                          never hold it.
                        items:
                          description: Reference names a namespaced object. An empty
                            name means that it is not set.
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
                        type: array
                      namespaces:
                        description: Namespaces are those of the Apps to read.
                        items:
                          type: string
                        type: array
                      otherShards:
                        description: OtherShards is set if one of those Apps belongs
                          to another shard.
                        type: boolean
                      platformPriorities:
                        description: PlatformPriorities are those of the layers of
                          the trusted in-cluster Apps, if the App is a tenant's.
                        items:
                          format: int32
                          type: integer
                        type: array
                      priorities:
                        description: Priorities are those of the layers of the App's
                          own cluster.
                        items:
                          format: int32
                          type: integer
                        type: array
                    type: object
                  lastToGo:
                    description: LastToGo is set with Removal if no earlier layer
                      is being deleted. The uninstall then does not wait for Pods.
                    type: boolean
                  mayHold:
                    description: MayHold is set where a stage or a ChangeWindow may
                      hold the App's next change, so that it stays Ready.
                    type: boolean
                  noWait:
                    description: 'NoWait is set where the App''s policy has wait:
                      false.'
                    type: boolean
                  operation:
                    description: Operation is the kind of change that was admitted.
                    enum:
                    - Install
                    - Upgrade
                    type: string
                  promotion:
                    description: Promotion is set if the upgrade has waited for earlier
                      stages.
                    properties:
                      apps:
                        description: Apps are the first of those that have soaked
                          it. The deployer reads them on their clusters before the
                          upgrade begins.
                        items:
                          description: Reference names a namespaced object. An empty
                            name means that it is not set.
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
                        maxItems: 10
                        type: array
                    required:
                    - apps
                    type: object
                  redeploy:
                    description: Redeploy is the value of resolution.redeploy that
                      this admission answers, if it answers one.
                    type: string
                  removal:
                    description: Removal is set when it is a deleted App's turn to
                      go.
                    enum:
                    - Uninstall
                    - HandOver
                    type: string
                  retryAfter:
                    description: RetryAfter changes when another App of the cluster
                      becomes Deployed, which ends a failed App's backoff.
                    format: date-time
                    type: string
                  startBy:
                    description: StartBy is when a ChangeWindow closes, or an earlier
                      stage came to hold the upgrade. One that has not begun by then
                      is decided again.
                    format: date-time
                    type: string
                  suspended:
                    description: Suspended keeps the deployer from starting an attempt.
                    type: boolean
                  watchUntil:
                    description: WatchUntil asks the deployer to watch the release's
                      workloads until then.
                    format: date-time
                    type: string
                type: object
              admittedRevision:
                description: AdmittedRevision is the last revision that was let through
                  the gate, or adopted.
                type: string
              appVersion:
                description: AppVersion is the deployed chart's appVersion.
                type: string
              backend:
                description: Backend delivers the release.
                enum:
                - helm
                - flux
                type: string
              cluster:
                description: Cluster is the name of the App's ClusterLayers.
                type: string
              clusterNamespace:
                description: ClusterNamespace is the namespace of the App's ClusterLayers.
                type: string
              conditions:
                description: Conditions are Ready, and where they apply Healthy, Drifted,
                  UpgradePending and DependencyIgnored.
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
              delivery:
                description: Delivery is what the deployer found and did on the target
                  cluster.
                properties:
                  children:
                    description: Children are the Apps that the release holds.
                    items:
                      description: Reference names a namespaced object. An empty name
                        means that it is not set.
                      properties:
                        name:
                          description: Name of the object.
                          type: string
                        namespace:
                          description: Namespace of the object. Empty means the namespace
                            of the object that refers to it.
                          type: string
                      required:
                      - name
                      - namespace
                      type: object
                    type: array
                  clusterID:
                    description: ClusterID is the UID of the target cluster's namespace
                      kube-system, where that can be read.
                    type: string
                  deployedAt:
                    description: DeployedAt is when deployedRevision was first seen
                      deployed and ready.
                    format: date-time
                    type: string
                  diagnosis:
                    description: Diagnosis says what keeps a workload or a hook from
                      being ready, once that has lasted some seconds.
                    properties:
                      container:
                        description: Container is the one at fault, if any.
                        type: string
                      message:
                        description: Message names the Pod and the cause. It quotes
                          no log.
                        type: string
                      object:
                        description: Object is the Pod, on the target cluster. Where
                          there is none to read, it is the workload.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                      reason:
                        description: |-
                          Reason is the one that Kubernetes gives, such as ImagePullBackOff, CrashLoopBackOff, Unschedulable or FailedCreate.
                          Strata adds Outdated, NotReady and Forbidden.
                        type: string
                      workload:
                        description: Workload is the object of the release, or the
                          hook, that the Pod belongs to.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                    required:
                    - message
                    - object
                    - reason
                    - workload
                    type: object
                  expected:
                    description: Expected answers expectations.
                    items:
                      description: ExpectedResource is what was found of an expected
                        object.
                      properties:
                        apiVersion:
                          description: APIVersion of the object.
                          maxLength: 317
                          minLength: 1
                          type: string
                        check:
                          description: Check is the layer's health check that matches
                            the object, if any does.
                          properties:
                            apiVersion:
                              description: APIVersion of the objects. Only its group
                                has to match.
                              maxLength: 317
                              minLength: 1
                              type: string
                            current:
                              description: Current is true of an object that is ready.
                                "true" ignores the object.
                              maxLength: 2048
                              minLength: 1
                              type: string
                            failed:
                              description: Failed is true of an object that has failed.
                                It is evaluated first.
                              maxLength: 2048
                              type: string
                            kind:
                              description: Kind of the objects.
                              maxLength: 63
                              minLength: 1
                              type: string
                            name:
                              description: Name of the object. If absent, every object
                                of the kind matches.
                              maxLength: 253
                              type: string
                          required:
                          - apiVersion
                          - current
                          - kind
                          type: object
                        kind:
                          description: Kind of the object.
                          maxLength: 63
                          minLength: 1
                          type: string
                        layer:
                          description: Layer is the one that expects the object.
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
                        priority:
                          description: Priority is that of the layer.
                          format: int32
                          type: integer
                        problem:
                          description: Problem is empty if the object exists and is
                            ready.
                          type: string
                      required:
                      - apiVersion
                      - kind
                      - layer
                      - name
                      - priority
                      type: object
                    type: array
                  failure:
                    description: Failure is the error of the last attempt.
                    type: string
                  fulfilled:
                    description: Fulfilled repeats admission.at once that admission
                      has been delivered.
                    format: date-time
                    type: string
                  held:
                    description: |-
                      Held says why the last admission was withdrawn before its change began. It lasts until a reading finds the
                      layer fit, or the layer holds by its own status.
                    properties:
                      blocker:
                        description: Blocker is what was found.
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
                      layer:
                        description: Layer is empty if the layers could not be read
                          at all.
                        type: string
                      platform:
                        description: Platform is set if it is a layer of the trusted
                          in-cluster Apps, and the App is a tenant's.
                        type: boolean
                      priority:
                        description: Priority is that of the layer.
                        format: int32
                        type: integer
                      since:
                        description: Since is when the admission was withdrawn. The
                          layer's maxWait runs from then.
                        format: date-time
                        type: string
                      stage:
                        description: Stage is set if Blocker is instead a cluster
                          of an earlier stage.
                        type: boolean
                    required:
                    - blocker
                    type: object
                  installation:
                    description: Installation is what Helm's storage says of the release.
                    enum:
                    - Absent
                    - Incomplete
                    - Complete
                    type: string
                  obstacle:
                    description: Obstacle says why the release cannot be read or taken.
                    properties:
                      message:
                        description: Message names the object and the cause.
                        type: string
                      missing:
                        description: Missing is set if the object does not exist,
                          to what it should hold.
                        type: string
                      object:
                        description: Object is the one at fault, unless that is the
                          App itself or its cluster.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                      reason:
                        description: Reason is the reason that the Ready condition
                          takes.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  owned:
                    description: Owned is set when this App installed or adopted the
                      release.
                    type: boolean
                  progress:
                    description: Progress says what a long operation is waiting for.
                    type: string
                  readyNodes:
                    description: ReadyNodes is the cluster's count of ready nodes,
                      taken while an upgrade is pending.
                    format: int32
                    type: integer
                  recheckAt:
                    description: RecheckAt is written by the deployer of another shard,
                      which has found the release unfit, to have it read again.
                    format: date-time
                    type: string
                  recoveredAt:
                    description: RecoveredAt is when the workloads last recovered
                      from being unhealthy.
                    format: date-time
                    type: string
                  redeployed:
                    description: Redeployed is the last value of resolution.redeploy
                      that has been answered.
                    type: string
                  refusal:
                    description: Refusal gives the cause of Failure as data, where
                      it is one that a field of the spec may end.
                    properties:
                      object:
                        description: Object is the one that was refused.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                      reason:
                        description: Reason is NotOwned, Immutable, Irreplaceable
                          or ClusterValues.
                        type: string
                      release:
                        description: Release is the namespace/name of the release
                          that the object belongs to, if that is another.
                        type: string
                    required:
                    - object
                    - reason
                    type: object
                  spent:
                    description: Spent holds the approval and the override that serve
                      no further delivery.
                    properties:
                      approval:
                        description: Approval is the spent value of the annotation
                          strata.dev/approved.
                        properties:
                          at:
                            description: At tells one consent to the revision from
                              the next. It repeats strata.dev/approved-at or strata.dev/override-at.
                            type: string
                          revision:
                            description: Revision is the one that it is for.
                            type: string
                        type: object
                      override:
                        description: Override is the spent value of the annotation
                          strata.dev/override.
                        properties:
                          at:
                            description: At tells one consent to the revision from
                              the next. It repeats strata.dev/approved-at or strata.dev/override-at.
                            type: string
                          revision:
                            description: Revision is the one that it is for.
                            type: string
                        type: object
                    type: object
                  unhealthy:
                    description: |-
                      Unhealthy names an object of a complete release that keeps its layer from being stable: it has not been ready
                      yet, has lost any readiness before the layer was stable, or makes the condition Healthy False.
                    type: string
                  untried:
                    description: Untried is set with Failure if the attempt ended
                      before it reached the release, as when the chart cannot be fetched.
                    type: boolean
                  warnings:
                    description: Warnings are about the last admitted change. Only
                      the first 20 are kept.
                    items:
                      description: Warning tells of something that Strata did not
                        do, or did in another way, without failing the App.
                      properties:
                        message:
                          description: Message names the object, the cause and the
                            way forward.
                          type: string
                        object:
                          description: Object is the one that the warning is about,
                            if any.
                          properties:
                            kind:
                              description: Kind of the object.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object. It is empty for
                                a cluster-scoped one.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                        reason:
                          description: |-
                            Reason is that of the Warning event: CRDNotApplied, ObjectKept, ClientSideApply, BackendLimit or RangeUnchecked; for an
                            ordered HelmRelease, Ungated, SourceUnheld or ReleaseUnread.
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    type: array
                  wasReady:
                    description: WasReady is set with Unhealthy if the release has
                      been ready. The App then stays Ready.
                    type: boolean
                  watchedUntil:
                    description: WatchedUntil repeats admission.watchUntil once the
                      workloads have been seen healthy at that time.
                    format: date-time
                    type: string
                type: object
              deployedRevision:
                description: DeployedRevision is the last revision that was deployed
                  successfully.
                type: string
              desiredRevision:
                description: DesiredRevision is what the spec and its inputs resolve
                  to. It is absent while they cannot be resolved.
                type: string
              expectations:
                description: Expectations asks the deployer to follow what the cluster's
                  layers expect. One App of the cluster has them.
                items:
                  description: Expectation is an entry of a policy's expect.resources.
                  properties:
                    apiVersion:
                      description: APIVersion of the object.
                      maxLength: 317
                      minLength: 1
                      type: string
                    check:
                      description: Check is the layer's health check that matches
                        the object, if any does.
                      properties:
                        apiVersion:
                          description: APIVersion of the objects. Only its group has
                            to match.
                          maxLength: 317
                          minLength: 1
                          type: string
                        current:
                          description: Current is true of an object that is ready.
                            "true" ignores the object.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        failed:
                          description: Failed is true of an object that has failed.
                            It is evaluated first.
                          maxLength: 2048
                          type: string
                        kind:
                          description: Kind of the objects.
                          maxLength: 63
                          minLength: 1
                          type: string
                        name:
                          description: Name of the object. If absent, every object
                            of the kind matches.
                          maxLength: 253
                          type: string
                      required:
                      - apiVersion
                      - current
                      - kind
                      type: object
                    kind:
                      description: Kind of the object.
                      maxLength: 63
                      minLength: 1
                      type: string
                    layer:
                      description: Layer is the one that expects the object.
                      type: string
                    name:
                      description: Name of the object.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: Namespace of the object. It is ignored for a cluster-scoped
                        kind, and otherwise defaults to "default".
                      maxLength: 63
                      type: string
                    priority:
                      description: Priority is that of the layer.
                      format: int32
                      type: integer
                  required:
                  - apiVersion
                  - kind
                  - layer
                  - name
                  - priority
                  type: object
                type: array
              healthChecks:
                description: HealthChecks repeats those of the App's policies, for
                  the deployer.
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
                type: array
              kubeConfigSecret:
                description: KubeConfigSecret is the Secret, in clusterNamespace,
                  that leads to the target. It is empty in-cluster.
                type: string
              lastGood:
                description: 'LastGood is set, under onFailure: Rollback, from the
                  admission of an upgrade until its layer is stable.'
                properties:
                  chart:
                    description: Chart belongs to Revision.
                    properties:
                      catalog:
                        description: Catalog is where the chart is fetched from.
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
                      entry:
                        description: Entry is the chart's name in the catalog, where
                          that differs from Name.
                        type: string
                      name:
                        description: Name is the name in the chart's Chart.yaml.
                        type: string
                      version:
                        description: Version is the exact version.
                        type: string
                    required:
                    - catalog
                    - name
                    - version
                    type: object
                  revision:
                    description: Revision has its values kept in a snapshot.
                    type: string
                required:
                - chart
                - revision
                type: object
              layer:
                description: Layer is the name of the App's layer.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation that was last resolved.
                format: int64
                type: integer
              priority:
                description: Priority is the number of the App's layer. It is absent
                  in the layer "unassigned".
                format: int32
                type: integer
              release:
                description: Release describes the Helm release, also while a change
                  to it is held.
                properties:
                  lastDeployed:
                    description: LastDeployed is when Helm last wrote the release.
                    format: date-time
                    nullable: true
                    type: string
                  reason:
                    description: Reason explains a status other than "deployed".
                    type: string
                  status:
                    description: Status is Helm's status of the release. Where there
                      is no release, it says why.
                    type: string
                type: object
              releaseName:
                description: ReleaseName is the name of the Helm release.
                type: string
              resolution:
                description: Resolution is what the deployer made of the spec and
                  its inputs.
                properties:
                  adoptOnly:
                    description: AdoptOnly is set while the deployer runs with --adopt-only.
                    type: boolean
                  chart:
                    description: Chart belongs to desiredRevision.
                    properties:
                      catalog:
                        description: Catalog is where the chart is fetched from.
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
                      entry:
                        description: Entry is the chart's name in the catalog, where
                          that differs from Name.
                        type: string
                      name:
                        description: Name is the name in the chart's Chart.yaml.
                        type: string
                      version:
                        description: Version is the exact version.
                        type: string
                    required:
                    - catalog
                    - name
                    - version
                    type: object
                  differences:
                    description: 'Differences lists, under --adopt-only, how the release
                      differs from desiredRevision: keys, never values.'
                    items:
                      type: string
                    type: array
                  inputs:
                    description: Inputs is a digest of the versions of the Catalog
                      and values objects that were read.
                    type: string
                  problem:
                    description: Problem says why there is no desiredRevision.
                    properties:
                      message:
                        description: Message names the object and the cause.
                        type: string
                      missing:
                        description: Missing is set if the object does not exist,
                          to what it should hold.
                        type: string
                      object:
                        description: Object is the one at fault, unless that is the
                          App itself or its cluster.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                      reason:
                        description: Reason is the reason that the Ready condition
                          takes.
                        type: string
                    required:
                    - message
                    - reason
                    type: object
                  redeploy:
                    description: Redeploy is a digest of the annotation strata.dev/redeploy.
                    type: string
                  requestedAt:
                    description: RequestedAt is when the App last went from having
                      nothing to change to having a change.
                    format: date-time
                    type: string
                  revisedAt:
                    description: RevisedAt is when that change was last replaced by
                      another.
                    format: date-time
                    type: string
                  valuesDifferFrom:
                    description: ValuesDifferFrom is the deployed revision, if the
                      App asks for other values or patches than that has.
                    type: string
                  warnings:
                    description: Warnings are about the resolution.
                    items:
                      description: Warning tells of something that Strata did not
                        do, or did in another way, without failing the App.
                      properties:
                        message:
                          description: Message names the object, the cause and the
                            way forward.
                          type: string
                        object:
                          description: Object is the one that the warning is about,
                            if any.
                          properties:
                            kind:
                              description: Kind of the object.
                              type: string
                            name:
                              description: Name of the object.
                              type: string
                            namespace:
                              description: Namespace of the object. It is empty for
                                a cluster-scoped one.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                        reason:
                          description: |-
                            Reason is that of the Warning event: CRDNotApplied, ObjectKept, ClientSideApply, BackendLimit or RangeUnchecked; for an
                            ordered HelmRelease, Ungated, SourceUnheld or ReleaseUnread.
                          type: string
                      required:
                      - message
                      - reason
                      type: object
                    type: array
                type: object
              rolledBack:
                description: RolledBack is set from the admission of a rollback until
                  the next change.
                properties:
                  cause:
                    description: Cause is the error of the upgrade, or what made it
                      unhealthy.
                    type: string
                  diagnosis:
                    description: Diagnosis is what its Pods said.
                    properties:
                      container:
                        description: Container is the one at fault, if any.
                        type: string
                      message:
                        description: Message names the Pod and the cause. It quotes
                          no log.
                        type: string
                      object:
                        description: Object is the Pod, on the target cluster. Where
                          there is none to read, it is the workload.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                      reason:
                        description: |-
                          Reason is the one that Kubernetes gives, such as ImagePullBackOff, CrashLoopBackOff, Unschedulable or FailedCreate.
                          Strata adds Outdated, NotReady and Forbidden.
                        type: string
                      workload:
                        description: Workload is the object of the release, or the
                          hook, that the Pod belongs to.
                        properties:
                          kind:
                            description: Kind of the object.
                            type: string
                          name:
                            description: Name of the object.
                            type: string
                          namespace:
                            description: Namespace of the object. It is empty for
                              a cluster-scoped one.
                            type: string
                        required:
                        - kind
                        - name
                        - namespace
                        type: object
                    required:
                    - message
                    - object
                    - reason
                    - workload
                    type: object
                  revision:
                    description: Revision is not tried again until a redeploy is asked
                      for.
                    type: string
                  version:
                    description: Version is that of its chart.
                    type: string
                required:
                - cause
                - revision
                type: object
              version:
                description: Version is the deployed chart's version.
                type: string
              waitingFor:
                description: WaitingFor is the cause of the Ready condition as data.
                  It is absent while nothing is left to do.
                properties:
                  blockers:
                    description: Blockers are the first few things at the root of
                      the wait, the most troubling first.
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
                  cause:
                    description: |-
                      Cause is one of Layer, Settle, Stale, Dependency, Batch, Turn, Approval, Stage, Window, PausedApp, PausedCluster,
                      PausedPolicy, AdoptOnly, Teardown, Delivery, Unhealthy, RolledBack, Problem, Obstacle, BadDependency, Claim and Conflict.
                    type: string
                  layer:
                    description: Layer is the layer that holds the App, or that is
                      uninstalled before it.
                    type: string
                  more:
                    description: More counts those that Blockers leaves out.
                    format: int32
                    type: integer
                  platform:
                    description: Platform is set if that is a layer of the trusted
                      in-cluster Apps, and the App is a tenant's.
                    type: boolean
                  until:
                    description: Until is when a soak ends or a ChangeWindow opens,
                      if that is all that the wait needs.
                    format: date-time
                    type: string
                type: object
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
