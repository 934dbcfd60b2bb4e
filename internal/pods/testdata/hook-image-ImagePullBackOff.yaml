apiVersion: v1
items:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      helm.sh/hook: pre-install
      helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
    creationTimestamp: "2026-12-31T12:54:28Z"
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
      batch.kubernetes.io/job-name: migrate
      controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
      job-name: migrate
    name: migrate
    namespace: hook-image
    resourceVersion: "1723"
    uid: 98971920-8d60-41f9-8f6d-30761d425fc7
  spec:
    backoffLimit: 0
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
    suspend: false
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
          batch.kubernetes.io/job-name: migrate
          controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
          job-name: migrate
      spec:
        containers:
        - image: localhost/no-such-image:1
          imagePullPolicy: IfNotPresent
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    active: 1
    ready: 0
    startTime: "2026-12-31T12:54:28Z"
    terminating: 0
    uncountedTerminatedPods: {}
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: migrate-
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
      batch.kubernetes.io/job-name: migrate
      controller-uid: 98971920-8d60-41f9-8f6d-30761d425fc7
      job-name: migrate
    name: migrate-rcj7v
    namespace: hook-image
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: migrate
      uid: 98971920-8d60-41f9-8f6d-30761d425fc7
    resourceVersion: "1835"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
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
        name: kube-api-access-qflnh
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    nodeName: node
    preemptionPolicy: PreemptLowerPriority
    priority: 0
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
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
    - name: kube-api-access-qflnh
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
        name: kube-api-access-qflnh
        readOnly: true
        recursiveReadOnly: Disabled
    hostIP: 10.200.0.1
    hostIPs:
    - ip: 10.200.0.1
    observedGeneration: 1
    phase: Pending
    podIP: 10.244.0.17
    podIPs:
    - ip: 10.244.0.17
    qosClass: BestEffort
    startTime: "2026-12-31T12:54:28Z"
- action: Binding
  apiVersion: v1
  eventTime: "2026-12-31T12:54:28.553477Z"
  firstTimestamp: null
  involvedObject:
    apiVersion: v1
    kind: Pod
    name: migrate-rcj7v
    namespace: hook-image
    resourceVersion: "1707"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
  kind: Event
  lastTimestamp: null
  message: Successfully assigned hook-image/migrate-rcj7v to node
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: migrate-rcj7v.18f657d3d7ed9bba
    namespace: hook-image
    resourceVersion: "1731"
    uid: ea615d8b-93ca-4382-ab87-295e205b1a82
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
    name: migrate-rcj7v
    namespace: hook-image
    resourceVersion: "1716"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Pulling image "localhost/no-such-image:1"
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-rcj7v.18f657d3f58ad9a3
    namespace: hook-image
    resourceVersion: "1806"
    uid: 7488ecb8-b5fd-4b42-bf41-6ebb21cb9ba6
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
    name: migrate-rcj7v
    namespace: hook-image
    resourceVersion: "1716"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Failed to pull image "localhost/no-such-image:1": rpc error: code = NotFound
    desc = failed to pull and unpack image "localhost/no-such-image:1": failed to
    resolve reference "localhost/no-such-image:1": localhost/no-such-image:1: not
    found'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-rcj7v.18f657d3f614ffaf
    namespace: hook-image
    resourceVersion: "1807"
    uid: be0dc804-5df0-41ed-b2e7-296b80751d9e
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
    name: migrate-rcj7v
    namespace: hook-image
    resourceVersion: "1716"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Error: ErrImagePull'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-rcj7v.18f657d3f61582ac
    namespace: hook-image
    resourceVersion: "1808"
    uid: 5bf58c65-46ef-45b7-8595-e52a57e11e55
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
    name: migrate-rcj7v
    namespace: hook-image
    resourceVersion: "1716"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: Back-off pulling image "localhost/no-such-image:1"
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-rcj7v.18f657d42904b9cb
    namespace: hook-image
    resourceVersion: "1826"
    uid: 2db9f075-0f86-4341-a6eb-0d0787c6fdd3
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
    name: migrate-rcj7v
    namespace: hook-image
    resourceVersion: "1716"
    uid: 3c2488cc-7e85-4b1d-b44e-cc26cea9a7c1
  kind: Event
  lastTimestamp: "2026-12-31T12:54:29Z"
  message: 'Error: ImagePullBackOff'
  metadata:
    creationTimestamp: "2026-12-31T12:54:29Z"
    name: migrate-rcj7v.18f657d429085aad
    namespace: hook-image
    resourceVersion: "1827"
    uid: 700c9568-5fa7-4509-87a8-f9eb4ee72dfc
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
    apiVersion: batch/v1
    kind: Job
    name: migrate
    namespace: hook-image
    resourceVersion: "1687"
    uid: 98971920-8d60-41f9-8f6d-30761d425fc7
  kind: Event
  lastTimestamp: "2026-12-31T12:54:28Z"
  message: 'Created pod: migrate-rcj7v'
  metadata:
    creationTimestamp: "2026-12-31T12:54:28Z"
    name: migrate.18f657d3d6eb6804
    namespace: hook-image
    resourceVersion: "1756"
    uid: a4adcd09-bd09-4633-a96c-248a8073ce5a
  reason: SuccessfulCreate
  reportingComponent: job-controller
  reportingInstance: ""
  source:
    component: job-controller
  type: Normal
kind: List
metadata:
  resourceVersion: ""
