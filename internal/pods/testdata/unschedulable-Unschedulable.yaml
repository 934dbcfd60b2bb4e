apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: unschedulable
      meta.helm.sh/release-namespace: unschedulable
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: unschedulable
    resourceVersion: "1791"
    uid: 1a511ecb-a1ac-466c-98e8-faa773ae2d59
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: unschedulable
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: unschedulable
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            requests:
              cpu: 1k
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
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: ReplicaSet "web-77f4654c8c" is progressing.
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
      meta.helm.sh/release-name: unschedulable
      meta.helm.sh/release-namespace: unschedulable
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app: unschedulable
      pod-template-hash: 77f4654c8c
      version: 1.0.0
    name: web-77f4654c8c
    namespace: unschedulable
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 1a511ecb-a1ac-466c-98e8-faa773ae2d59
    resourceVersion: "1787"
    uid: 0a02c3c2-9bb2-40a7-8250-482a41dc8ab7
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: unschedulable
        pod-template-hash: 77f4654c8c
    template:
      metadata:
        labels:
          app: unschedulable
          pod-template-hash: 77f4654c8c
          version: 1.0.0
      spec:
        containers:
        - image: localhost/strata-e2e:1
          imagePullPolicy: IfNotPresent
          name: main
          resources:
            requests:
              cpu: 1k
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 1
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    generateName: web-77f4654c8c-
    generation: 1
    labels:
      app: unschedulable
      pod-template-hash: 77f4654c8c
      version: 1.0.0
    name: web-77f4654c8c-7gmtx
    namespace: unschedulable
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-77f4654c8c
      uid: 0a02c3c2-9bb2-40a7-8250-482a41dc8ab7
    resourceVersion: "1782"
    uid: 47245fcd-ae60-4b64-aedb-d97e7399c0b7
  spec:
    containers:
    - image: localhost/strata-e2e:1
      imagePullPolicy: IfNotPresent
      name: main
      resources:
        requests:
          cpu: 1k
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-trlsk
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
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
    - name: kube-api-access-trlsk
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
      message: '0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate,
        preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.'
      observedGeneration: 1
      reason: Unschedulable
      status: "False"
      type: PodScheduled
    phase: Pending
    qosClass: Burstable
- action: Scheduling
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.648456Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-77f4654c8c-7gmtx
    namespace: unschedulable
    resourceVersion: "1780"
    uid: 47245fcd-ae60-4b64-aedb-d97e7399c0b7
  kind: Event
  lastTimestamp: null
  message: '0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate,
    preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-77f4654c8c-7gmtx.18f657d3dd96db85
    namespace: unschedulable
    resourceVersion: "1784"
    uid: 20fc3d47-c9e8-4fa4-aab0-1a5242d683b8
  reason: FailedScheduling
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Warning
- action: Scheduling
  apiVersion: v1
  eventTime: "2026-12-31T12:54:30.457643Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-77f4654c8c-7gmtx
    namespace: unschedulable
    resourceVersion: "1782"
    uid: 47245fcd-ae60-4b64-aedb-d97e7399c0b7
  kind: Event
  lastTimestamp: null
  message: '0/1 nodes are available: 1 Insufficient cpu. no new claims to deallocate,
    preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.'
  metadata:
    creationTimestamp: "2026-12-31T12:54:30Z"
    name: web-77f4654c8c-7gmtx.18f657d4496cddbe
    namespace: unschedulable
    resourceVersion: "1864"
    uid: e420af90-a008-42ff-8149-5caa24b5a40b
  reason: FailedScheduling
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  series:
    count: 2
    lastObservedTime: "2026-12-31T12:54:31.061578Z"
  source: {}
  type: Warning
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-77f4654c8c
    namespace: unschedulable
    resourceVersion: "1697"
    uid: 0a02c3c2-9bb2-40a7-8250-482a41dc8ab7
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: web-77f4654c8c-7gmtx'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-77f4654c8c.18f657d3ddaf990f
    namespace: unschedulable
    resourceVersion: "1793"
    uid: ff478323-8a2f-47eb-88e8-f43ad8f4f84a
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
    namespace: unschedulable
    resourceVersion: "1690"
    uid: 1a511ecb-a1ac-466c-98e8-faa773ae2d59
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Scaled up replica set web-77f4654c8c from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3d5840823
    namespace: unschedulable
    resourceVersion: "1721"
    uid: 5dee23c2-eb24-4c1e-ba54-94fd54407de0
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
