apiVersion: v1
items:
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      meta.helm.sh/release-name: reverted
      meta.helm.sh/release-namespace: reverted
    creationTimestamp: "2026-12-31T12:54:24Z"
    generation: 2
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: reverted
    resourceVersion: "1860"
    uid: 9080f569-cbf9-441b-8c50-fa49c8694d3e
  spec:
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: OrderedReady
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: reverted
    serviceName: ""
    template:
      metadata:
        labels:
          app: reverted
          version: 1.0.0
      spec:
        containers:
        - image: localhost/no-such-image:1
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
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
  status:
    availableReplicas: 0
    collisionCount: 0
    currentRevision: web-7cbf857ffb
    observedGeneration: 2
    replicas: 1
    updateRevision: web-8dcf7c979
    updatedReplicas: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:30Z"
    generateName: web-
    generation: 1
    labels:
      app: reverted
      apps.kubernetes.io/pod-index: "0"
      controller-revision-hash: web-8dcf7c979
      statefulset.kubernetes.io/pod-name: web-0
      version: 1.0.0
    name: web-0
    namespace: reverted
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: web
      uid: 9080f569-cbf9-441b-8c50-fa49c8694d3e
    resourceVersion: "1876"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  spec:
    containers:
    - image: localhost/no-such-image:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-vbf8q
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: web-0
    nodeName: node
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 1
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-vbf8q
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    conditions:
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:31Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:30Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:30Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:30Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:30Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - image: localhost/no-such-image:1
      imageID: ""
      lastState: {}
      name: main
      ready: false
      restartCount: 0
      started: false
      state:
        waiting:
          message: 'rpc error: code = NotFound desc = failed to pull and unpack image
            "localhost/no-such-image:1": failed to resolve reference "localhost/no-such-image:1":
            localhost/no-such-image:1: not found'
          reason: ErrImagePull
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-vbf8q
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Pending
    podIP: 10.244.0.22
    podIPs:
    - ip: 10.244.0.22
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:30Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:24.495992Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1541"
    uid: b0c47348-a8af-4320-b648-ee2f8f44cc07
  kind: Event
  lastTimestamp: null
  message: Successfully assigned reverted/web-0 to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-0.18f657d2e6177dda
    namespace: reverted
    resourceVersion: "1548"
    uid: a2d9e3d3-5bc4-4ef9-9069-3d8d24372a7a
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:24Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1543"
    uid: b0c47348-a8af-4320-b648-ee2f8f44cc07
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-0.18f657d2fde0fdc0
    namespace: reverted
    resourceVersion: "1556"
    uid: 876d3f80-7672-4bfc-b72d-f1b5352ba176
  reason: Pulled
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:24Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1543"
    uid: b0c47348-a8af-4320-b648-ee2f8f44cc07
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: 'Created container: main'
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-0.18f657d2fe761a26
    namespace: reverted
    resourceVersion: "1557"
    uid: 2d02bb36-5242-4639-b013-98ab8e38eabe
  reason: Created
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:24Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1543"
    uid: b0c47348-a8af-4320-b648-ee2f8f44cc07
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: Started container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-0.18f657d300cdf261
    namespace: reverted
    resourceVersion: "1559"
    uid: c2320acd-ce72-4197-81fe-6fef86d7e200
  reason: Started
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1543"
    uid: b0c47348-a8af-4320-b648-ee2f8f44cc07
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Stopping container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-0.18f657d3cad4947b
    namespace: reverted
    resourceVersion: "1645"
    uid: 2e39be9b-f8ad-4554-adcb-30af821f52f7
  reason: Killing
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:30.986002Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1854"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  kind: Event
  lastTimestamp: null
  message: Successfully assigned reverted/web-0 to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:30Z"
    name: web-0.18f657d468eb0887
    namespace: reverted
    resourceVersion: "1859"
    uid: dcf6eeee-69d6-4130-9919-dd6db695ef27
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:31Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1855"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: Pulling image "localhost/no-such-image:1"
  metadata:
    creationTimestamp: "2026-12-31T12:54:31Z"
    name: web-0.18f657d47fa93a88
    namespace: reverted
    resourceVersion: "1867"
    uid: 1eaa71f2-bf92-4244-a255-a5eea8a9dfc9
  reason: Pulling
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:31Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1855"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: 'Failed to pull image "localhost/no-such-image:1": rpc error: code = NotFound
    desc = failed to pull and unpack image "localhost/no-such-image:1": failed to
    resolve reference "localhost/no-such-image:1": localhost/no-such-image:1: not
    found'
  metadata:
    creationTimestamp: "2026-12-31T12:54:31Z"
    name: web-0.18f657d47fd952ae
    namespace: reverted
    resourceVersion: "1868"
    uid: f064b731-d0cd-45b5-9bfd-0bf33c1b5ac9
  reason: Failed
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:31Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1855"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: 'Error: ErrImagePull'
  metadata:
    creationTimestamp: "2026-12-31T12:54:31Z"
    name: web-0.18f657d47fd99f9f
    namespace: reverted
    resourceVersion: "1869"
    uid: cb24eebe-da6b-4304-8e40-20d7ddce419e
  reason: Failed
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:31Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1855"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: Back-off pulling image "localhost/no-such-image:1"
  metadata:
    creationTimestamp: "2026-12-31T12:54:31Z"
    name: web-0.18f657d4a1ccf581
    namespace: reverted
    resourceVersion: "1875"
    uid: 7413345d-2bde-4802-b739-08952bf30e1c
  reason: BackOff
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:31Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-0
    namespace: reverted
    resourceVersion: "1855"
    uid: f688f9d8-52a3-408d-b7f7-8a58dcf43695
  kind: Event
  lastTimestamp: "2026-12-31T12:54:31Z"
  message: 'Error: ImagePullBackOff'
  metadata:
    creationTimestamp: "2026-12-31T12:54:31Z"
    name: web-0.18f657d4a1cd4c13
    namespace: reverted
    resourceVersion: "1877"
    uid: e6a2a3af-6e45-4195-b796-1c968859cd01
  reason: Failed
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Warning
- apiVersion: v1
  count: 2
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:24Z"
  involvedObject:
    apiVersion: apps/v1
    kind: StatefulSet
    name: web
    namespace: reverted
    resourceVersion: "1530"
    uid: 9080f569-cbf9-441b-8c50-fa49c8694d3e
  kind: Event
  lastTimestamp: "2026-12-31T12:54:30Z"
  message: create Pod web-0 in StatefulSet web successful
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web.18f657d2e589ad86
    namespace: reverted
    resourceVersion: "1858"
    uid: cf1ec8e5-ff9a-4579-a4ff-044070fb87d6
  reason: SuccessfulCreate
  reportingComponent: statefulset-controller
  reportingInstance: ""
  source:
    component: statefulset-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: StatefulSet
    name: web
    namespace: reverted
    resourceVersion: "1641"
    uid: 9080f569-cbf9-441b-8c50-fa49c8694d3e
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: delete Pod web-0 in StatefulSet web successful
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3cad28426
    namespace: reverted
    resourceVersion: "1644"
    uid: 8d9c2a83-4c23-4334-89db-d6fc761ae685
  reason: SuccessfulDelete
  reportingComponent: statefulset-controller
  reportingInstance: ""
  source:
    component: statefulset-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
