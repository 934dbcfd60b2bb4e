apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: missing-volume
      meta.helm.sh/release-namespace: missing-volume
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: missing-volume
    resourceVersion: "1775"
    uid: 9bdfef4e-d3c9-4447-bd09-82d35227b8b7
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: missing-volume
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: missing-volume
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - mountPath: /tls
            name: tls
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
        volumes:
        - name: tls
          secret:
            defaultMode: 420
            secretName: tls
  status:
    conditions:
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: ReplicaSet "web-759d6b94f6" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 1
    unavailableReplicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: missing-volume
      meta.helm.sh/release-namespace: missing-volume
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app: missing-volume
      pod-template-hash: 759d6b94f6
      version: 1.0.0
    name: web-759d6b94f6
    namespace: missing-volume
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 9bdfef4e-d3c9-4447-bd09-82d35227b8b7
    resourceVersion: "1768"
    uid: ec925489-d608-4fe4-b8d1-7438ab008f86
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: missing-volume
        pod-template-hash: 759d6b94f6
    template:
      metadata:
        labels:
          app: missing-volume
          pod-template-hash: 759d6b94f6
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
          - mountPath: /tls
            name: tls
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
        volumes:
        - name: tls
          secret:
            defaultMode: 420
            secretName: tls
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    generateName: web-759d6b94f6-
    generation: 1
    labels:
      app: missing-volume
      pod-template-hash: 759d6b94f6
      version: 1.0.0
    name: web-759d6b94f6-w2hcz
    namespace: missing-volume
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-759d6b94f6
      uid: ec925489-d608-4fe4-b8d1-7438ab008f86
    resourceVersion: "1774"
    uid: 92a7a005-eb80-4f1f-bfaf-6938e7538362
  spec:
    containers:
    - image: localhost/strata-e2e:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /tls
        name: tls
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-2v2vp
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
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
    - name: tls
      secret:
        defaultMode: 420
        secretName: tls
    - name: kube-api-access-2v2vp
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
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "False"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      message: 'containers with unready status: [main]'
      observedGeneration: 1
      reason: ContainersNotReady
      status: "False"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:28Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - image: localhost/strata-e2e:1
      imageID: ""
      lastState: {}
      name: main
      ready: false
      restartCount: 0
      started: false
      state:
        waiting:
          reason: ContainerCreating
      volumeMounts:
      - mountPath: /tls
        name: tls
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-2v2vp
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Pending
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:28Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.592533Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-759d6b94f6-w2hcz
    namespace: missing-volume
    resourceVersion: "1730"
    uid: 92a7a005-eb80-4f1f-bfaf-6938e7538362
  kind: Event
  lastTimestamp: null
  message: Successfully assigned missing-volume/web-759d6b94f6-w2hcz to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-759d6b94f6-w2hcz.18f657d3da419565
    namespace: missing-volume
    resourceVersion: "1748"
    uid: 31c3c240-c660-4e01-b5db-5bb3fba461ed
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 5
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-759d6b94f6-w2hcz
    namespace: missing-volume
    resourceVersion: "1743"
    uid: 92a7a005-eb80-4f1f-bfaf-6938e7538362
  kind: Event
  lastTimestamp: "2026-12-31T12:54:36Z"
  message: 'MountVolume.SetUp failed for volume "tls" : secret "tls" not found'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-759d6b94f6-w2hcz.18f657d3e74a0225
    namespace: missing-volume
    resourceVersion: "1940"
    uid: b3a38eb0-cd15-4a1a-ba2c-60f48090c7e9
  reason: FailedMount
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-759d6b94f6
    namespace: missing-volume
    resourceVersion: "1701"
    uid: ec925489-d608-4fe4-b8d1-7438ab008f86
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: web-759d6b94f6-w2hcz'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-759d6b94f6.18f657d3d9665121
    namespace: missing-volume
    resourceVersion: "1765"
    uid: d1992396-175a-47e7-8219-17c03d61620e
  reason: SuccessfulCreate
  reportingComponent: replicaset-controller
  reportingInstance: ""
  source:
    component: replicaset-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: missing-volume
    resourceVersion: "1689"
    uid: 9bdfef4e-d3c9-4447-bd09-82d35227b8b7
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Scaled up replica set web-759d6b94f6 from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3d587d119
    namespace: missing-volume
    resourceVersion: "1735"
    uid: 2746995f-80c5-4285-8c1d-9b1acf14a002
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
