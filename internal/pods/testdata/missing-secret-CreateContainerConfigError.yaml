apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: missing-secret
      meta.helm.sh/release-namespace: missing-secret
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: missing-secret
    resourceVersion: "1772"
    uid: 30091eaf-5d4e-4c35-84a7-11edd3350f8f
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: missing-secret
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: missing-secret
          version: 1.0.0
      spec:
        containers:
        - envFrom:
          - secretRef:
              name: database
          image: localhost/strata-e2e:1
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
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-31T12:54:28Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: ReplicaSet "web-65c9cc4cc5" is progressing.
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
      meta.helm.sh/release-name: missing-secret
      meta.helm.sh/release-namespace: missing-secret
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app: missing-secret
      pod-template-hash: 65c9cc4cc5
      version: 1.0.0
    name: web-65c9cc4cc5
    namespace: missing-secret
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 30091eaf-5d4e-4c35-84a7-11edd3350f8f
    resourceVersion: "1745"
    uid: 8fc6769d-30f0-4a12-a52b-0939c77e7855
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: missing-secret
        pod-template-hash: 65c9cc4cc5
    template:
      metadata:
        labels:
          app: missing-secret
          pod-template-hash: 65c9cc4cc5
          version: 1.0.0
      spec:
        containers:
        - envFrom:
          - secretRef:
              name: database
          image: localhost/strata-e2e:1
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
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    generateName: web-65c9cc4cc5-
    generation: 1
    labels:
      app: missing-secret
      pod-template-hash: 65c9cc4cc5
      version: 1.0.0
    name: web-65c9cc4cc5-6szq7
    namespace: missing-secret
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-65c9cc4cc5
      uid: 8fc6769d-30f0-4a12-a52b-0939c77e7855
    resourceVersion: "1833"
    uid: a0949b3b-cad6-47d9-a85b-df2841b1a35c
  spec:
    containers:
    - envFrom:
      - secretRef:
          name: database
      image: localhost/strata-e2e:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-zm4t6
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
    - name: kube-api-access-zm4t6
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
      lastTransitionTime: "2026-12-31T12:54:29Z"
      observedGeneration: 1
      status: "True"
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
          message: secret "database" not found
          reason: CreateContainerConfigError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-zm4t6
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Pending
    podIP: 10.244.0.16
    podIPs:
    - ip: 10.244.0.16
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:28Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.523791Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-65c9cc4cc5-6szq7
    namespace: missing-secret
    resourceVersion: "1705"
    uid: a0949b3b-cad6-47d9-a85b-df2841b1a35c
  kind: Event
  lastTimestamp: null
  message: Successfully assigned missing-secret/web-65c9cc4cc5-6szq7 to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-65c9cc4cc5-6szq7.18f657d3d628bb35
    namespace: missing-secret
    resourceVersion: "1725"
    uid: 685a335c-52e1-4242-aad1-83d4062dccc3
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 2
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-65c9cc4cc5-6szq7
    namespace: missing-secret
    resourceVersion: "1709"
    uid: a0949b3b-cad6-47d9-a85b-df2841b1a35c
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-65c9cc4cc5-6szq7.18f657d3f3bc34bb
    namespace: missing-secret
    resourceVersion: "1828"
    uid: 44e53145-7d46-43c6-a451-26034a7c2144
  reason: Pulled
  reportingComponent: kubelet
  reportingInstance: node
  source:
    component: kubelet
    host: node
  type: Normal
- apiVersion: v1
  count: 2
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-65c9cc4cc5-6szq7
    namespace: missing-secret
    resourceVersion: "1709"
    uid: a0949b3b-cad6-47d9-a85b-df2841b1a35c
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Error: secret "database" not found'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-65c9cc4cc5-6szq7.18f657d3f3be379a
    namespace: missing-secret
    resourceVersion: "1830"
    uid: 126db5dc-80b6-4e02-a0c3-9009cc96d537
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
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-65c9cc4cc5
    namespace: missing-secret
    resourceVersion: "1698"
    uid: 8fc6769d-30f0-4a12-a52b-0939c77e7855
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: web-65c9cc4cc5-6szq7'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-65c9cc4cc5.18f657d3d59d9f95
    namespace: missing-secret
    resourceVersion: "1718"
    uid: 35941933-94c0-4f54-a68a-ec606d257e5c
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
    namespace: missing-secret
    resourceVersion: "1692"
    uid: 30091eaf-5d4e-4c35-84a7-11edd3350f8f
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Scaled up replica set web-65c9cc4cc5 from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3d58b33ff
    namespace: missing-secret
    resourceVersion: "1760"
    uid: 99d1aac2-dfbc-47dd-b75f-61c562d8d5ab
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
