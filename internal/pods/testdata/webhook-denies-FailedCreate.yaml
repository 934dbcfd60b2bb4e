apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: webhook-denies
      meta.helm.sh/release-namespace: webhook-denies
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: webhook-denies
    resourceVersion: "1773"
    uid: 607faeee-fd84-429a-83c8-de7a6d6eb32a
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: webhook-denies
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: webhook-denies
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: Created new replica set "web-55b9bf64f4"
      reason: NewReplicaSetCreated
      status: "True"
      type: Progressing
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: 'admission webhook "denies.e2e.strata.dev" denied the request: this
        team may run no Pods'
      reason: FailedCreate
      status: "True"
      type: ReplicaFailure
    observedGeneration: 1
    unavailableReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: webhook-denies
      meta.helm.sh/release-namespace: webhook-denies
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app: webhook-denies
      pod-template-hash: 55b9bf64f4
      version: 1.0.0
    name: web-55b9bf64f4
    namespace: webhook-denies
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 607faeee-fd84-429a-83c8-de7a6d6eb32a
    resourceVersion: "1750"
    uid: 0f8ca573-da87-4c93-8641-01b417ffd317
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: webhook-denies
        pod-template-hash: 55b9bf64f4
    template:
      metadata:
        labels:
          app: webhook-denies
          pod-template-hash: 55b9bf64f4
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      message: 'admission webhook "denies.e2e.strata.dev" denied the request: this
        team may run no Pods'
      reason: FailedCreate
      status: "True"
      type: ReplicaFailure
    observedGeneration: 1
    replicas: 0
- apiVersion: v1
  count: 11
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-55b9bf64f4
    namespace: webhook-denies
    resourceVersion: "1699"
    uid: 0f8ca573-da87-4c93-8641-01b417ffd317
  kind: Event
  lastTimestamp: "2026-12-31T12:54:33Z"
  message: 'Error creating: admission webhook "denies.e2e.strata.dev" denied the request:
    this team may run no Pods'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-55b9bf64f4.18f657d3d7f181ec
    namespace: webhook-denies
    resourceVersion: "1899"
    uid: 945d61e7-931a-41e5-b5fd-f14a05457965
  reason: FailedCreate
  reportingComponent: replicaset-controller
  reportingInstance: ""
  source:
    component: replicaset-controller
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: webhook-denies
    resourceVersion: "1691"
    uid: 607faeee-fd84-429a-83c8-de7a6d6eb32a
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Scaled up replica set web-55b9bf64f4 from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3d589afcf
    namespace: webhook-denies
    resourceVersion: "1755"
    uid: d52edabf-1a13-4429-a26e-ac14fc08bfad
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
