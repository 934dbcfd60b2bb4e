apiVersion: v1
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "2"
      meta.helm.sh/release-name: wrong-image
      meta.helm.sh/release-namespace: wrong-image
    creationTimestamp: "2026-12-31T12:54:24Z"
    generation: 2
    labels:
      app.kubernetes.io/managed-by: Helm
    name: web
    namespace: wrong-image
    resourceVersion: "1789"
    uid: 3470cda5-16e6-4ee9-bf2f-6eb17e0bb80d
  spec:
    progressDeadlineSeconds: 600
    replicas: 1
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: wrong-image
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: wrong-image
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
  status:
    availableReplicas: 1
    conditions:
    - lastTransitionTime: "2026-12-31T12:54:25Z"
      lastUpdateTime: "2026-12-31T12:54:25Z"
      message: Deployment has minimum availability.
      reason: MinimumReplicasAvailable
      status: "True"
      type: Available
    - lastTransitionTime: "2026-12-31T12:54:24Z"
      lastUpdateTime: "2026-12-31T12:54:28Z"
      message: ReplicaSet "web-6fc5d76f9b" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 2
    readyReplicas: 1
    replicas: 2
    unavailableReplicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "1"
      meta.helm.sh/release-name: wrong-image
      meta.helm.sh/release-namespace: wrong-image
    creationTimestamp: "2026-12-31T12:54:24Z"
    generation: 1
    labels:
      app: wrong-image
      pod-template-hash: 6d59f4dd75
      version: 1.0.0
    name: web-6d59f4dd75
    namespace: wrong-image
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 3470cda5-16e6-4ee9-bf2f-6eb17e0bb80d
    resourceVersion: "1564"
    uid: 5e42c369-8de6-4b71-a351-4310cf87f1b6
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: wrong-image
        pod-template-hash: 6d59f4dd75
    template:
      metadata:
        labels:
          app: wrong-image
          pod-template-hash: 6d59f4dd75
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
    availableReplicas: 1
    fullyLabeledReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "1"
      deployment.kubernetes.io/max-replicas: "2"
      deployment.kubernetes.io/revision: "2"
      meta.helm.sh/release-name: wrong-image
      meta.helm.sh/release-namespace: wrong-image
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      app: wrong-image
      pod-template-hash: 6fc5d76f9b
      version: 1.0.0
    name: web-6fc5d76f9b
    namespace: wrong-image
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: 3470cda5-16e6-4ee9-bf2f-6eb17e0bb80d
    resourceVersion: "1786"
    uid: 07f94868-1180-4864-b6d6-9ca58ea4debf
  spec:
    replicas: 1
    selector:
      matchLabels:
        app: wrong-image
        pod-template-hash: 6fc5d76f9b
    template:
      metadata:
        labels:
          app: wrong-image
          pod-template-hash: 6fc5d76f9b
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
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    generateName: web-6d59f4dd75-
    generation: 1
    labels:
      app: wrong-image
      pod-template-hash: 6d59f4dd75
      version: 1.0.0
    name: web-6d59f4dd75-lgvrg
    namespace: wrong-image
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-6d59f4dd75
      uid: 5e42c369-8de6-4b71-a351-4310cf87f1b6
    resourceVersion: "1563"
    uid: 7dc6065f-f56d-48b6-aff4-b628f061d708
  spec:
    containers:
    - image: localhost/strata-e2e:1
      imagePullPolicy: IfNotPresent
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cmh5w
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
    - name: kube-api-access-cmh5w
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
      lastTransitionTime: "2026-12-31T12:54:25Z"
      observedGeneration: 1
      status: "True"
      type: PodReadyToStartContainers
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:24Z"
      observedGeneration: 1
      status: "True"
      type: Initialized
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:25Z"
      observedGeneration: 1
      status: "True"
      type: Ready
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:25Z"
      observedGeneration: 1
      status: "True"
      type: ContainersReady
    - lastProbeTime: null
      lastTransitionTime: "2026-12-31T12:54:24Z"
      observedGeneration: 1
      status: "True"
      type: PodScheduled
    containerStatuses:
    - containerID: containerd://a6ad4327e5a6e255250780f5410def63d6b161d74651eae13b18893349fe42b2
      image: localhost/strata-e2e:1
      imageID: sha256:371dc87ea4100b80cb8a0094ff690349d89bae1da1dc477ff246014c63e2c87e
      lastState: {}
      name: main
      ready: true
      resources: {}
      restartCount: 0
      started: true
      state:
        running:
          startedAt: "2026-12-31T12:54:24Z"
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cmh5w
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Running
    podIP: 10.244.0.14
    podIPs:
    - ip: 10.244.0.14
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:24Z"
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    generateName: web-6fc5d76f9b-
    generation: 1
    labels:
      app: wrong-image
      pod-template-hash: 6fc5d76f9b
      version: 1.0.0
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-6fc5d76f9b
      uid: 07f94868-1180-4864-b6d6-9ca58ea4debf
    resourceVersion: "1834"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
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
        name: kube-api-access-gk99f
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
    - name: kube-api-access-gk99f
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
        name: kube-api-access-gk99f
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Pending
    podIP: 10.244.0.20
    podIPs:
    - ip: 10.244.0.20
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:28Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:24.482001Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-6d59f4dd75-lgvrg
    namespace: wrong-image
    resourceVersion: "1534"
    uid: 7dc6065f-f56d-48b6-aff4-b628f061d708
  kind: Event
  lastTimestamp: null
  message: Successfully assigned wrong-image/web-6d59f4dd75-lgvrg to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-6d59f4dd75-lgvrg.18f657d2e53fda70
    namespace: wrong-image
    resourceVersion: "1540"
    uid: 61bc2f00-eca5-45fb-9716-4b522a7ed571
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
    name: web-6d59f4dd75-lgvrg
    namespace: wrong-image
    resourceVersion: "1538"
    uid: 7dc6065f-f56d-48b6-aff4-b628f061d708
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: Container image "localhost/strata-e2e:1" already present on machine
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-6d59f4dd75-lgvrg.18f657d2fbf933ea
    namespace: wrong-image
    resourceVersion: "1554"
    uid: e5233a49-9268-4265-acb3-1d9c72113960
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
    name: web-6d59f4dd75-lgvrg
    namespace: wrong-image
    resourceVersion: "1538"
    uid: 7dc6065f-f56d-48b6-aff4-b628f061d708
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: 'Created container: main'
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-6d59f4dd75-lgvrg.18f657d2fcf30291
    namespace: wrong-image
    resourceVersion: "1555"
    uid: d3b13e0f-a83f-46b0-8538-f007fd9a108b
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
    name: web-6d59f4dd75-lgvrg
    namespace: wrong-image
    resourceVersion: "1538"
    uid: 7dc6065f-f56d-48b6-aff4-b628f061d708
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: Started container main
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-6d59f4dd75-lgvrg.18f657d300597b13
    namespace: wrong-image
    resourceVersion: "1558"
    uid: ade919ad-f59a-4d84-85b1-326fd830ad3f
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
  firstTimestamp: "2026-12-31T12:54:24Z"
  involvedObject:
    apiVersion: apps/v1
    kind: ReplicaSet
    name: web-6d59f4dd75
    namespace: wrong-image
    resourceVersion: "1531"
    uid: 5e42c369-8de6-4b71-a351-4310cf87f1b6
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: 'Created pod: web-6d59f4dd75-lgvrg'
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web-6d59f4dd75.18f657d2e4e4dbd0
    namespace: wrong-image
    resourceVersion: "1539"
    uid: d53cb0a6-ff8d-4a49-ab4e-15fe9683c1bf
  reason: SuccessfulCreate
  reportingComponent: replicaset-controller
  reportingInstance: ""
  source:
    component: replicaset-controller
  type: Normal
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.629813Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    resourceVersion: "1763"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
  kind: Event
  lastTimestamp: null
  message: Successfully assigned wrong-image/web-6fc5d76f9b-k9577 to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-6fc5d76f9b-k9577.18f657d3dc7a70e3
    namespace: wrong-image
    resourceVersion: "1777"
    uid: a0faa8a0-8186-43dc-a0b6-08e234f60d8a
  reason: Scheduled
  reportingComponent: default-scheduler
  reportingInstance: default-scheduler-node
  source: {}
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    resourceVersion: "1769"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Pulling image "localhost/no-such-image:1"
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-6fc5d76f9b-k9577.18f657d3f7da5705
    namespace: wrong-image
    resourceVersion: "1810"
    uid: fb3236e3-3c5f-4218-b730-5b1494e54f08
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
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    resourceVersion: "1769"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Failed to pull image "localhost/no-such-image:1": rpc error: code = NotFound
    desc = failed to pull and unpack image "localhost/no-such-image:1": failed to
    resolve reference "localhost/no-such-image:1": localhost/no-such-image:1: not
    found'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-6fc5d76f9b-k9577.18f657d3f825fd8c
    namespace: wrong-image
    resourceVersion: "1811"
    uid: 6bc28408-7926-4413-92b1-a27617102541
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
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    resourceVersion: "1769"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Error: ErrImagePull'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-6fc5d76f9b-k9577.18f657d3f82655a4
    namespace: wrong-image
    resourceVersion: "1812"
    uid: d0147260-a730-448b-9fe4-d724ff3e3559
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
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    resourceVersion: "1769"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Back-off pulling image "localhost/no-such-image:1"
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-6fc5d76f9b-k9577.18f657d4293847f9
    namespace: wrong-image
    resourceVersion: "1831"
    uid: 9db65cd4-a977-482a-924e-4beba92136e1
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
  firstTimestamp: "2026-12-31T12:54:29Z"
  involvedObject:
    apiVersion: v1
    fieldPath: spec.containers{main}
    kind: Pod
    name: web-6fc5d76f9b-k9577
    namespace: wrong-image
    resourceVersion: "1769"
    uid: bffcf76e-ac48-4824-a883-4e93f3529932
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Error: ImagePullBackOff'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: web-6fc5d76f9b-k9577.18f657d42938689d
    namespace: wrong-image
    resourceVersion: "1832"
    uid: 30b2a115-90ee-418f-8228-2a4027d471c7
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
    name: web-6fc5d76f9b
    namespace: wrong-image
    resourceVersion: "1738"
    uid: 07f94868-1180-4864-b6d6-9ca58ea4debf
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: web-6fc5d76f9b-k9577'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web-6fc5d76f9b.18f657d3dc0f6ccc
    namespace: wrong-image
    resourceVersion: "1776"
    uid: de6af5da-89d5-4b63-8fef-b919abc9d68e
  reason: SuccessfulCreate
  reportingComponent: replicaset-controller
  reportingInstance: ""
  source:
    component: replicaset-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:24Z"
  involvedObject:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: wrong-image
    resourceVersion: "1529"
    uid: 3470cda5-16e6-4ee9-bf2f-6eb17e0bb80d
  kind: Event
  lastTimestamp: "2026-12-31T12:54:24Z"
  message: Scaled up replica set web-6d59f4dd75 from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:24Z"
    name: web.18f657d2e478f929
    namespace: wrong-image
    resourceVersion: "1533"
    uid: 178114c8-2ac0-4658-95ca-d061ac89fd66
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
- apiVersion: v1
  count: 1
  eventTime: null
  firstTimestamp: "2026-12-31T12:54:28Z"
  involvedObject:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    namespace: wrong-image
    resourceVersion: "1712"
    uid: 3470cda5-16e6-4ee9-bf2f-6eb17e0bb80d
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: Scaled up replica set web-6fc5d76f9b from 0 to 1
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: web.18f657d3da92f5ac
    namespace: wrong-image
    resourceVersion: "1770"
    uid: fb8f2932-7897-4594-8915-b0087854caea
  reason: ScalingReplicaSet
  reportingComponent: deployment-controller
  reportingInstance: ""
  source:
    component: deployment-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
